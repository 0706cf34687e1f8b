"""The functions that users call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench import checks, devices, frontend, match
from workbench.checks import fixups, groups
from workbench.core import interrupts, options, session
from workbench.core.diagnostics import Report
from workbench.core.options import Options
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.devices.cuda import nvidia
from workbench.errors import OptionError
from workbench.frontend.tree import Node
from workbench.host import foresight, program
from workbench.host.functions import extension
from workbench.host.functions.extension import Texts
from workbench.host.functions.module import HostModule
from workbench.host.program import Program
from workbench.host.runnable import ProgramRun
from workbench.system import background


def check(source: str | Path, lang: str | None = None, target: str | None = None, flags: Sequence[str] = ()) -> Report:
    """The diagnostics of a source. It is not compiled, and a fault in it never raises."""
    return foresight.check(unit_of(source, _options(flags, lang=lang, target=target)))


def build(
    source: str | Path,
    lang: str | None = None,
    target: str | None = None,
    flags: Sequence[str] = (),
    device: str = "auto",
) -> HostModule:
    """Checks and compiles a source. Raises CompileError if it has errors."""
    chosen = _options(flags, lang=lang, target=target, device=None if device == "auto" else device)
    module = build_unit(unit_of(source, chosen))
    session.current.warn(fixups.defeated_defines(module.report))
    return module


def run(
    source: str | Path | Sequence[str | Path],
    lang: str | None = None,
    target: str | None = None,
    flags: Sequence[str] = (),
    device: str = "auto",
    args: Sequence[object] = (),
    stdin: str | bytes | None = None,
) -> ProgramRun:
    """Builds and runs a program with a `main()`, from one source or several.

    With no `stdin`, a notebook asks for what the program reads.
    Raises CompileError, and KernelError if it faults. One that exits by itself is a Run, whatever its code.
    """
    chosen = _options(flags, lang=lang, target=target, device=None if device == "auto" else device)
    result = Program(units_of(source, chosen)).run(args, stdin)
    session.current.warn(result.report)
    for remark in (result.coverage, *result.remarks):
        session.current.remark(remark)
    return result


@interrupts.briefly
def load_inline(
    name: str,
    cpp_sources: Texts,
    cuda_sources: Texts = None,
    sycl_sources: Texts = None,
    functions: Texts | Mapping[str, str] = None,
    extra_cflags: Texts = None,
    extra_cuda_cflags: Texts = None,
    extra_sycl_cflags: Texts = None,
    extra_ldflags: Texts = None,
    extra_include_paths: Sequence[str | Path] | None = None,
    build_directory: str | Path | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
) -> extension.Extension:
    """Builds a PyTorch extension, as `torch.utils.cpp_extension.load_inline` does. Raises CompileError.

    The arguments that only steer PyTorch's own build are accepted, and have no effect.
    """
    if sycl_sources or with_sycl or not is_python_module:
        lacking = "SYCL" if is_python_module else "`torch.ops`; give `functions`, and call them on the result"
        raise OptionError(f"the workbench's extensions have no {lacking}")
    cpp, cuda = (
        extension.options_for(name, flags, extra_ldflags, extra_include_paths, not no_implicit_headers, is_cuda)
        for flags, is_cuda in ((extra_cflags, False), (extra_cuda_cflags, True))
    )
    standard = cpp.standard
    first, *others = extension.sources(cpp_sources, cuda_sources, functions)
    cpp = replace(cuda, defines=cpp.defines, host_compiler=cpp.host_compiler, include_folders=cpp.include_folders)
    cpp = replace(cpp, standard=max(standard, cuda.standard, key=lambda name: name[-2:]))
    module = HostModule.build(unit_of(first, cpp), [unit_of(source, cuda) for source in others])
    built = extension.Extension(name, module)
    session.current.warn(built.report)
    return built


def units_of(source: str | Path | Sequence[str | Path | Source], chosen: Options) -> list[Unit]:
    """The units of a program, one for each source file. Headers among its files are only there to be included."""
    several = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    sources = [
        Source.of(each, f"source {number}") if isinstance(each, str) and len(several) > 1 else each
        for number, each in enumerate(several, 1)
    ]
    units = [unit_of(each, chosen) for each in sources]
    units = [unit for unit in units if not unit.source.name.endswith((".h", ".hpp", ".cuh"))]
    if not units:
        raise OptionError("a program needs a source")
    return sorted(units, key=lambda unit: unit.is_host_only)


def find(
    source: str | Path,
    matcher: match.Matcher,
    lang: str | None = None,
    target: str | None = None,
    flags: Sequence[str] = (),
) -> list[Node]:
    """The nodes of a source that match, in source order. What has errors may be missing from the tree."""
    unit = unit_of(source, _options(flags, lang=lang, target=target))
    return match.required(matcher).filter(checks.parse(unit).tree.nodes)


def rule(name: str, matcher: match.Matcher) -> Callable[[Callable[[Node], str | None]], groups.UserRule]:
    """A decorator that adds a warning group. The function gets each matching node, and returns a message or None."""
    return groups.define(name, matcher)


def has_gpu() -> bool:
    return bool(nvidia.survey().gpus)


def prepare() -> None:
    """Starts the helper processes, and builds what every source needs."""
    unit = unit_of("", Options())
    background.start(frontend.prepare, unit)
    device = devices.select("auto")
    device.prepare(unit)
    if device.is_instrumented:  # its programs need the workbench's own runtime and C++ library
        program.prepare(unit)


def unit_of(source: str | Path | Source, chosen: Options) -> Unit:
    unit = Unit.of(source, chosen)
    return unit if chosen.target else replace(unit, target=devices.attached_target(unit) or unit.target)


def build_unit(unit: Unit) -> HostModule:
    return HostModule.build(unit)


def _options(flags: Sequence[str], **named: str | None) -> Options:
    words = [f"--{name}={value}" for name, value in named.items() if value is not None]
    return options.parse(words, options.parse(flags))
