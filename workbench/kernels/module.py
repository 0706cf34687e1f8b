"""Modules and their kernels."""

import math
import operator
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from workbench import devices
from workbench.checks import fixups
from workbench.core import options, session
from workbench.core.diagnostics import Report
from workbench.core.signatures import Signature, Variable
from workbench.core.unit import Unit
from workbench.devices import dtypes, limits
from workbench.devices.wire import Recent
from workbench.errors import LaunchError, UnknownNameError, unknown
from workbench.kernels import arguments, assembled, compiled, shapes, templates
from workbench.kernels.compiled import Compiled
from workbench.kernels.launch import Launch
from workbench.kernels.prepared import Call
from workbench.kernels.variables import Variables
from workbench.measure.occupancy import Occupancy
from workbench.toolchain.resources import Resources

if TYPE_CHECKING:
    from workbench.display.listing import Listing


class Module:
    """A compiled source. Its kernels are its items and attributes, and iterating gives their names."""

    def __init__(self, source: Compiled) -> None:
        self._compiled = source
        self._instances: dict[str, Compiled] = {}
        self._signatures: dict[str, list[Signature]] = {}
        for signature in source.parse.kernels:
            self._signatures.setdefault(signature.name, []).append(signature)
        self.report: Report = source.report
        self.variables = Variables(source)

    def __getitem__(self, name: str) -> "Kernel":
        base, given = templates.split(str(name))
        signatures = self._signatures.get(base.removeprefix("::"))
        if not signatures:
            in_namespace = [known for known in self._signatures if known.endswith(f"::{base}")]
            if in_namespace:
                raise UnknownNameError(f"there is no kernel `{base}`; did you mean `{in_namespace[0]}`?")
            raise UnknownNameError(unknown("kernel", base, self._signatures))
        if given is None:
            return Kernel(self, signatures, None)
        if not (candidates := [signature for signature in signatures if signature.template is not None]):
            raise UnknownNameError(f"`{base}` is not a template, so it takes no `<...>`")
        if templates.is_complete(candidates[0], given):
            self._instance(templates.spelled(candidates[0].name, given))  # for its errors, sooner rather than later
        return Kernel(self, candidates, given)

    def __getattr__(self, name: str) -> "Kernel":
        if "_signatures" not in vars(self) or (name.startswith("_") and name not in self._signatures):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._signatures)

    def __dir__(self) -> list[str]:
        return ["report", "variables", *filter(str.isidentifier, self._signatures)]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the source, which is compiled again where it is unpickled, for the device that is there."""
        return _built, (self._compiled.unit, self.variables.changes(), self._builder())

    def __repr__(self) -> str:
        return f"<module for {self._compiled.device.name}: {', '.join(self) or 'no kernels'}>"

    def _repr_html_(self) -> str:
        from workbench.display import objects

        return objects.listing(f"Module for {self._compiled.device.name}", map(str, self._compiled.parse.kernels))

    def _builder(self) -> "Callable[[Unit], Module]":
        """The function that makes a module of this kind from a unit."""
        return _of_kernels

    def _instance(self, name: str) -> Compiled:
        if name not in self._instances:
            self._instances[name] = compiled.compile(replace(self._compiled.unit, instance=name), self._compiled.device)
        return self._instances[name]


def _of_kernels(unit: Unit) -> Module:
    return Module(compiled.compile(unit, devices.for_unit(unit)))


def _built(unit: Unit, values: Mapping[Variable, bytes], build: Callable[[Unit], Module] = _of_kernels) -> Module:
    module = build(unit)
    module.variables.adopt(values)
    return module


class Kernel:
    """A `__global__` function, or its overloads, or a template. `kernel[grid, block]` is a launch."""

    def __init__(self, module: Module, signatures: Sequence[Signature], given: Sequence[str] | None) -> None:
        self.module = module
        self.name = signatures[0].name if given is None else templates.spelled(signatures[0].name, given)
        self._signatures = sorted(signatures, key=lambda signature: signature.template is not None)
        self._given = given or ()
        self._repeats: Recent[Hashable, Callable[[], None]] = Recent()

    def __getitem__(self, configuration: Any) -> Launch:
        geometry, unit = shapes.geometry(configuration), self.module._compiled.unit
        limits.check(geometry, unit.target, unit.language.terms, most_along_an_axis=unit.language.most_along_an_axis)
        return Launch(self, geometry)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise LaunchError(f"a kernel needs a grid and a block before its arguments: `{self.name}[grid, block](...)`")

    @property
    def ptx(self) -> str:
        """The PTX of the whole module: clang's on the CPU device, and NVRTC's on a GPU."""
        source = self._settled()[0]
        return source.device.optimized_ptx(source.binary)

    @property
    def resources(self) -> Resources:
        """The kernel's registers, spills and shared memory on the target, from NVIDIA's compiler."""
        return assembled.of(*self._settled()).resources

    def occupancy(self, block: Any, shared_bytes: int = 0, grid: Any = None) -> Occupancy:
        """The share of a multiprocessor's warps that the kernel can fill.

        With a grid, it also says whether that is too small for the GPU.
        """
        shape = shapes.geometry((grid or 1, block, shared_bytes))
        return assembled.occupancy(*self._settled(), math.prod(shape.block), shape.shared_bytes, grid and shape.blocks)

    def listing(self) -> "Listing":
        """The kernel's PTX beside the source lines that it came from."""
        from workbench.display.listing import Listing

        source, signature = self._settled()
        code = assembled.of(source, signature)
        title = f"PTX of {self.name} for {code.resources.target}, from {code.compiler}"
        return Listing(title, code.ptx, code.symbol, source.binary.sources)

    def rebuild(self, flags: Sequence[str]) -> "Kernel":
        """The same kernel with more options, such as `["-DTILE=32"]`. Variables that were set keep their values."""
        unit = self.module._compiled.unit
        module = _built(
            unit.changed(options.parse(flags, unit.options)), self.module.variables.changes(), self.module._builder()
        )
        session.current.warn(fixups.defeated_defines(module.report))
        return module[self.name]

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self.module, self.name)

    def dtype(self, parameter: str) -> np.dtype[Any]:
        """The NumPy dtype of a parameter, or of what it points to."""
        return dtypes.of_parameter(self._settled()[1], parameter)

    def __repr__(self) -> str:
        return f"<kernel {' | '.join(map(str, self._signatures))} on {self.module._compiled.device.name}>"

    def _repr_html_(self) -> str:
        from workbench.display import objects

        return objects.listing(f"Kernel {self.name} on {self.module._compiled.device.name}", map(str, self._signatures))

    def _settled(self) -> tuple[Compiled, Signature]:
        """The first overload, or the instance that is named, for uses that have no arguments to choose by."""
        signature = self._signatures[0]
        if signature.template is None:
            return self.module._compiled, signature
        if not templates.is_complete(signature, self._given):
            raise LaunchError(
                f'`{signature}` is a template; name its arguments, as in `module["{signature.name}<float>"]`'
            )
        return self._instantiated(signature, self._given)

    def _instantiated(self, template: Signature, given: Sequence[str]) -> tuple[Compiled, Signature]:
        name = templates.spelled(template.name, given)
        instance = self.module._instance(name)
        if not instance.parse.kernels:
            raise LaunchError(f"`{name}` does not name a kernel")
        return instance, instance.parse.kernels[0]

    def _resolve(self, positional: Sequence[object], keywords: Mapping[str, object]) -> Call:
        """The first overload that the arguments fit; as in C++, a function goes before a template."""

        def bound(signature: Signature) -> Call:
            source = self.module._compiled
            if signature.template is not None:
                given = templates.deduce(signature, self._given, positional, keywords)
                source, signature = self._instantiated(signature, given)
            return Call(source, signature, arguments.bind(signature, positional, keywords))

        return arguments.first_fitting(self.name, self._signatures, bound)
