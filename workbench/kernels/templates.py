"""The names of kernel templates' instances, and deducing them from a launch's arguments."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from workbench.core.signatures import Signature
from workbench.devices.arrays import as_array
from workbench.errors import ArgumentError
from workbench.kernels.arguments import in_order

_CXX_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned int",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}


def split(name: str) -> tuple[str, tuple[str, ...] | None]:
    """A name and its template arguments: `shift<short, 3>` gives `shift` and two arguments, and a plain name None."""
    base, bracket, rest = (part.strip() for part in name.partition("<"))
    if not bracket or not rest.endswith(">"):
        return name.strip(), None
    arguments = [""]
    nesting: list[str] = []
    for character in " ".join(rest[:-1].split()):
        if character == "," and not nesting:
            arguments.append("")
            continue
        arguments[-1] += character
        if character == "(" or (
            character == "<" and "(" not in nesting and re.search(r"[A-Za-z_]\w*<$", arguments[-1])
        ):
            nesting.append(character)
        elif nesting and nesting[-1] + character in ("()", "<>"):
            nesting.pop()
    return base, tuple(filter(None, map(str.strip, arguments)))


def spelled(name: str, arguments: Sequence[str]) -> str:
    return f"{name}<{', '.join(arguments)}>"


def is_complete(kernel: Signature, given: Sequence[str]) -> bool:
    """Whether a launch's arguments have nothing left to decide."""
    assert kernel.template is not None
    used = {
        (p.type.element or p.type).count for p in kernel.parameters if (p.type.element or p.type).kind == "template"
    }
    return all(p.optional and i not in used for i, p in enumerate(kernel.template) if i >= len(given))


def deduce(
    kernel: Signature, given: Sequence[str], positional: Sequence[object], keywords: Mapping[str, object]
) -> Sequence[str]:
    """The template arguments: `given`, followed by the types that a call's arguments decide."""
    if is_complete(kernel, given):
        return given
    arguments, values = list(given), in_order(kernel, positional, keywords)
    for position, parameter in list(enumerate(kernel.template or ()))[len(given) :]:
        if deduced := _deduce_one(kernel, position, parameter.name, values):
            arguments.append(deduced)
        elif parameter.optional:
            break
        else:
            example = spelled(kernel.name, [*arguments, "float" if parameter.is_type else "4"])
            raise ArgumentError(f"no argument decides `{parameter.name}` of `{kernel}`; name it, as in `{example}`")
    return arguments


def _deduce_one(kernel: Signature, position: int, name: str, values: Sequence[object]) -> str | None:
    """The C++ type of one template parameter, or None if no argument decides it.

    A number counts only if no array does, since `2.0` may stand for a float.
    """
    from_arrays: dict[str, str] = {}
    from_numbers: list[str] = []
    for parameter, value in zip(kernel.parameters, values, strict=True):
        type = parameter.type.element or parameter.type
        if (type.kind, type.count) != ("template", position):
            continue
        if parameter.type.kind == "pointer":
            with suppress(ArgumentError):  # binding will say what is wrong with it
                if array := as_array(value):
                    from_arrays.setdefault(array.type, parameter.name)
        elif isinstance(value, np.generic):
            from_numbers.insert(0, value.dtype.name)
        elif isinstance(value, int | float):
            from_numbers.append(_number_type(value))
    if len(from_arrays) > 1:
        found = " and ".join(f"`{parameter}` is {type}" for type, parameter in from_arrays.items())
        raise ArgumentError(f"{found}, but in `{kernel}` both have the type `{name}`; convert one with `.astype`")
    if not from_arrays and "float64" in from_numbers and from_numbers[0] == "int32":
        return "double"
    dtype = next(iter([*from_arrays, *from_numbers]), None)
    return _CXX_TYPES.get(dtype or "")


def _number_type(value: float) -> str:
    """The C++ type of the same number as a literal."""
    if isinstance(value, bool | float):
        return "bool" if isinstance(value, bool) else "float64"
    return "int32" if abs(value) < 1 << 31 else "int64"
