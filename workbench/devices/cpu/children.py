"""Dynamic parallelism. The grids that a kernel has launched run in turn once it is over, as CUDA allows them to."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench import ptx
from workbench.core.diagnostics import Diagnostic
from workbench.core.targets import Target
from workbench.devices import limits
from workbench.devices.cpu import layout
from workbench.devices.cpu.launch import ChildGrid
from workbench.devices.wire import OUTPUT_LIMIT, Entry, Outcome
from workbench.errors import LaunchError
from workbench.toolchain import mangling

if TYPE_CHECKING:
    from workbench.devices.cpu.context import KernelCall

_TAIL_LAUNCH = 3  # cudaStreamTailLaunch


def with_children(
    call: "KernelCall", launch: "Callable[[KernelCall], tuple[Outcome, Sequence[ChildGrid]]]", target: Target
) -> Outcome:
    """Runs a kernel and all that descends from it. What they do and what is found in them counts as the kernel's."""
    whole, children = launch(call)
    if not children:
        return whole
    functions, waiting = call.module.code.functions, _in_reverse_order(children)
    kernels = {layout.function_address(name): function for name, function in functions.items() if function.is_kernel}
    warnings = {warning.identity: warning for warning in whole.warnings}
    written, footprint, texts, seconds = set(whole.written), set(whole.footprint), [whole.stdout], whole.samples[0]
    while waiting and not whole.fault:
        child = waiting.pop()
        kernel = kernels[child.kernel]
        name = mangling.demangled(kernel.name).partition("(")[0].removeprefix("void ")
        try:
            if 0 in (*child.geometry.grid, *child.geometry.block):
                raise LaunchError(f"its shape is {limits.as_written(child.geometry)}")
            limits.check(child.geometry, target, call.module.binary.terms, Entry.of(call.module.code, kernel.name))
        except LaunchError as error:
            failure = child.placed(Diagnostic("warning", "api-error", f"fails to launch `{name}`: {error}"))
            warnings.setdefault(failure.identity, failure)
            continue
        offsets = ptx.pack(kernel.parameters)[0]
        values = [child.parameters[offsets[each.name] :][: each.size] for each in kernel.parameters]
        outcome, grandchildren = launch(replace(call, symbol=kernel.name, geometry=child.geometry, values=values))
        waiting += _in_reverse_order(grandchildren)
        for warning in (_in_child(each, name, child) for each in outcome.warnings):
            warnings.setdefault(warning.identity, warning)
        written.update(outcome.written)
        footprint.update(outcome.footprint)
        texts += filter(None, [outcome.stdout])
        seconds += outcome.samples[0]
        if outcome.fault:
            whole, written = replace(whole, fault=_in_child(outcome.fault, name, child)), set()
    return replace(
        whole,
        samples=(seconds,),
        stdout="".join(texts)[: OUTPUT_LIMIT + 100],
        written=tuple(written),
        warnings=tuple(warnings.values()),
        footprint=tuple(footprint),
        optimized_part=None,
    )


def _in_reverse_order(children: Sequence[ChildGrid]) -> list[ChildGrid]:
    """A tail launch waits for its parent's other children."""
    return sorted(children, key=lambda child: child.stream == _TAIL_LAUNCH)[::-1]


def _in_child(finding: Diagnostic, name: str, child: ChildGrid) -> Diagnostic:
    launched = child.placed(Diagnostic("note", None, f"`{name}` was launched here"))
    return replace(finding, message=f"launches `{name}`, which {finding.message}", notes=(*finding.notes, launched))
