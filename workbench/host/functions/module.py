"""A module with its host functions."""

import copy
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from workbench import devices
from workbench.core import interrupts, options, session
from workbench.core.signatures import HostSignature
from workbench.core.unit import Unit
from workbench.devices import dtypes
from workbench.devices.protocol import Device
from workbench.devices.sampling import StoppingRule
from workbench.errors import ArgumentError, LaunchError, UnknownNameError, unknown
from workbench.host.functions import codec
from workbench.host.functions.builds import FunctionBuild, shared_variables
from workbench.host.functions.call import FunctionRun, PreparedCall, show_output
from workbench.kernels import arguments, compiled, shapes, templates
from workbench.kernels.compiled import Compiled
from workbench.kernels.launch import PROFILED_BLOCKS
from workbench.kernels.module import Module
from workbench.kernels.prepared import Call
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing
from workbench.trace.trace import Trace


class HostModule(Module):
    """A compiled source. Its kernels and its host functions are its items and attributes."""

    def __init__(self, source: Compiled, linked: Sequence[Compiled] = ()) -> None:
        """Makes the module of a source. `linked` are further sources that its functions need."""
        super().__init__(source)
        self._linked = tuple(linked)
        self._builds: dict[tuple[str | None, HostSignature | None, Device], FunctionBuild] = {}
        self._functions: dict[str, list[HostSignature]] = {}
        bound = {function.name for function in source.parse.functions if function.is_bound}
        for function in source.parse.functions:
            if function.is_bound or function.name not in bound:
                self._functions.setdefault(function.name, []).append(function)

    @classmethod
    def build(cls, unit: Unit, linked: Sequence[Unit] = ()) -> Self:
        """Checks and compiles a unit. The functions that it exports are built meanwhile. Raises CompileError."""
        device = devices.for_unit(unit)
        checked, *others = (compiled.check(each, device) for each in (unit, *linked))
        exported = _exported(checked)
        early = FunctionBuild([checked, *others], exported) if exported else None
        try:
            module = cls(compiled.finish(checked), others)
        except BaseException:
            if early:
                early.build.cancel()
            raise
        if early:
            module._builds[None, None, device] = early
        return module

    def __getitem__(self, name: str) -> Any:
        base, given = templates.split(str(name))
        base = base.removeprefix("::")
        if base in self._signatures:
            return super().__getitem__(name)
        if base not in self._functions:
            if suggestion := self._suggested(base):
                raise UnknownNameError(suggestion)
            return super().__getitem__(name)
        signatures = [each for each in self._functions[base] if given is None or each.template is not None]
        if not signatures:
            raise UnknownNameError(f"`{base}` is not a template, so it takes no `<...>`")
        if all(each.is_internal for each in signatures):
            raise UnknownNameError(f"`{base}` is `static` or in an unnamed namespace, so Python cannot call it")
        return HostFunction(self, [each for each in signatures if not each.is_internal], given)

    def _suggested(self, name: str) -> str | None:
        """A message for a name that is missing, if a function is a better guess than any kernel."""
        qualified = next((known for known in self._callable if known.endswith(f"::{name}")), None)
        if qualified:
            return f"there is no function `{name}`; did you mean `{qualified}`?"
        message = unknown("kernel or function", name, [*self, *self._callable])
        return message if any(f"`{known}`" in message for known in self._callable) else None

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in vars(self).get("_functions", ()) else super().__getattr__(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._callable)]

    def __repr__(self) -> str:
        functions = "".join(f", {name}()" for name in self._exported)
        return f"{super().__repr__()[:-1]}{functions}>"

    @property
    def _callable(self) -> list[str]:
        """The names of the host functions that can be called."""
        return [name for name, overloads in self._functions.items() if any(each.is_callable for each in overloads)]

    @property
    def _exported(self) -> list[str]:
        """The names of those that are `extern "C"`, work on tensors, or are given to `m.def`."""
        return [name for name in self._callable if any(each.is_exported for each in self._functions[name])]

    def _builder(self) -> Callable[[Unit], Module]:
        return functools.partial(HostModule.build, linked=[each.unit for each in self._linked])

    def _build(self, source: Compiled, function: HostSignature, device: Device) -> FunctionBuild:
        exported = [] if source.unit.instance else _exported(source)
        key = source.unit.instance, None if function in exported else function, device
        if key not in self._builds:
            sources = (
                each if each.device is device else compiled.check(each.unit, device) for each in (source, *self._linked)
            )
            self._builds[key] = FunctionBuild(list(sources), exported if function in exported else [function])
        return self._builds[key]


def _exported(source: Compiled) -> list[HostSignature]:
    return [each for each in source.parse.functions if each.is_exported and each.is_callable and each.template is None]


class HostFunction:
    """A host function, or its overloads, or a template.

    Call it with its arguments, by position or by name. It waits for all its work, and arrays are updated in place.
    """

    def __init__(self, module: HostModule, signatures: Sequence[HostSignature], given: Sequence[str] | None) -> None:
        self.module = module
        self.name = self.__name__ = (
            signatures[0].name if given is None else templates.spelled(signatures[0].name, given)
        )
        self._signatures = sorted(signatures, key=lambda signature: signature.template is not None)
        self._given, self._rule, self._profiled_blocks = given or (), StoppingRule(), PROFILED_BLOCKS

    @interrupts.briefly
    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        """Returns what the function returns, and prints what it prints."""
        run = self._prepare(arguments, keywords).run()
        show_output(run)
        return _warned(run).value

    @interrupts.briefly
    def run(self, /, *arguments: object, **keywords: object) -> FunctionRun:
        """Makes the call, and returns its `value` with its output, its launches and its findings."""
        return _warned(self._prepare(arguments, keywords).run())

    @interrupts.briefly
    def sanitize(self, /, *arguments: object, **keywords: object) -> FunctionRun:
        """Runs on copies on the CPU device, with every block under the sanitizer."""
        return _warned(self._prepare(arguments, keywords).instrumented("all").run(keep=False))

    @interrupts.briefly
    def bench(self, /, *arguments: object, **keywords: object) -> Timing:
        """Times the whole call on copies, starting from the same values each time."""
        return self._prepare(arguments, keywords).time(self._rule)

    @interrupts.briefly
    def profile(self, /, *arguments: object, **keywords: object) -> Profile:
        """Counts what each line does in all its launches, on copies on the CPU device."""
        return self._prepare(arguments, keywords).profile(self._profiled_blocks)

    @interrupts.briefly
    def trace(self, /, *arguments: object, **keywords: object) -> Trace:
        """Says which thread of which launch read or wrote each element, and steps through them. It works on copies."""
        return self._prepare(arguments, keywords).trace()

    def using(
        self, *, budget: float | None = None, noise: float | None = None, blocks: int | None = None
    ) -> "HostFunction":
        """A copy with other settings, which mean what they do for a launch."""
        changed = copy.copy(self)
        changed._rule = self._rule.changed(budget=budget, noise=noise)
        if blocks is not None:
            changed._profiled_blocks = shapes.count("number of blocks", blocks, least=1)
        return changed

    def rebuild(self, flags: Sequence[str]) -> "HostFunction":
        """The same function with more options, such as `["-DTILE=32"]`. Variables that were set keep their values."""
        units = (each.unit for each in (self.module._compiled, *self.module._linked))
        first, *others = (unit.changed(options.parse(flags, unit.options)) for unit in units)
        module = HostModule.build(first, others)
        module.variables.adopt(self.module.variables.changes())
        function: HostFunction = module[self.name]
        return function

    def dtype(self, parameter: str) -> np.dtype[Any]:
        """The NumPy dtype of a parameter, or of what it points to."""
        return dtypes.of_parameter(self._signatures[0], parameter)

    def __getitem__(self, configuration: object) -> Any:
        raise LaunchError(f"`{self.name}` is a host function, which takes no grid and block: `{self.name}(...)`")

    def __copy__(self) -> "HostFunction":
        twin = object.__new__(HostFunction)
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self.module, self.name)

    def __repr__(self) -> str:
        return f"<host function {' | '.join(map(str, self._signatures))} on {self.module._compiled.device.name}>"

    def _prepare(self, positional: Sequence[object], keywords: Mapping[str, object]) -> PreparedCall:
        """Binds the arguments to the first overload that they fit."""

        def bound(signature: HostSignature) -> PreparedCall:
            source = self.module._compiled
            if signature.template is not None:
                given = templates.deduce(signature, self._given, positional, keywords)
                source = self.module._instance(templates.spelled(signature.name, given))
                signature = source.parse.functions[0]
            if signature.why_uncallable:
                raise ArgumentError(f"Python cannot call `{signature}`: {signature.why_uncallable}")
            packed, names = codec.bind(signature, positional, keywords), {v.name for v in shared_variables(source)}
            variables = [each for each in self.module.variables.buffers(source.binary) if each.name in names]
            buffers, call = (*packed.bound.buffers, *variables), Call(source, signature, packed.bound)
            return PreparedCall(call, packed, buffers, self.module._build, source.device, source.unit.options.tracking)

        return arguments.first_fitting(self.name, self._signatures, bound)


def _warned(run: FunctionRun) -> FunctionRun:
    session.current.warn(run.report, stacklevel=5)
    for remark in (run.coverage and f"in `{run.kernel}`, {run.coverage}", *run.remarks):
        session.current.remark(remark, stacklevel=5)
    return run
