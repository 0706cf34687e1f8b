"""Turns a linker's complaints into one sentence for each cause."""

import re
from collections.abc import Sequence
from dataclasses import replace

from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.unit import Unit
from workbench.toolchain import headers

# Each of these is in lld's words or in GNU ld's.
_UNDEFINED = re.compile(r"undefined (?:hidden )?symbol: (.*)|undefined reference to [`'](.*)'")
_DUPLICATE = re.compile(r"duplicate symbol: (.*)|multiple definition of [`'](.*?)'")
_NO_LIBRARY = re.compile(r"(?:unable to find library|cannot find) -l([\w.+-]+)")
FAMILIES = {
    r"cuda\w*Mipmap": "mipmaps",
    r"cuda(Graphics|GL|EGL)": "graphics",
    r"cuda\w*(Ipc|Peer)": "a second process or GPU",
    r"cu[A-Z]": "the driver API",
    r"omp_": "OpenMP",
}


def explained(log: str, units: Sequence[Unit], on_cpu: bool) -> Report:
    errors: dict[str, Diagnostic] = {}

    def add(cause: str, name: str, message: str, advice: str | None) -> None:
        errors.setdefault(cause, _at_first_mention(Diagnostic("error", None, message, help=advice), name, units))

    for name in _NO_LIBRARY.findall(log):
        add(name, "", f"the library `{name}` is not installed", "name its folder with `-L`")
    for name in map("".join, _DUPLICATE.findall(log)):
        add(name, name, f"`{name}` is defined in two files", None)
    for name in map("".join, _UNDEFINED.findall(log)):
        prefix = next((prefix for prefix in headers.LIBRARIES if name.startswith(prefix)), None)
        family = next((what for start, what in FAMILIES.items() if re.match(start, name)), None)
        name = re.sub(r"_v\d$", "", name).replace("__device_stub__", "")
        if name == "main":
            add(name, "", "the program has no `main()`", None)
        elif name.startswith("gpukernel::"):
            message = "the workbench's tensors are for functions that Python calls; a program needs libtorch"
            add("tensors", "Tensor", message, "leave out `main()`, and call the function from Python")
        elif prefix and on_cpu and prefix in ("cublas", "curand"):
            add(name, name, f"the CPU device's part of {headers.LIBRARIES[prefix]} lacks `{name}`", "run it on a GPU")
        elif prefix:
            what = f"`{name}` is part of {headers.LIBRARIES[prefix]}"
            cause = f"{what}, which needs an NVIDIA GPU" if on_cpu else f"{what}, which is not linked"
            add(prefix, name, cause, None if on_cpu else f"add `-l{prefix}`")
        elif on_cpu and (family or re.match(r"cuda[A-Z]", name)):
            message = f"the CPU device lacks `{name}`" + (f", and {family} altogether" if family else "")
            add(family or name, name, message, "run the program on a GPU")
        else:
            add(name, name, f"`{name}` is declared, but no file defines it", None)
    if not errors:
        reason = log.strip().partition("\n")[0] or "the linker ended without a message"
        add("", "", f"the program could not be linked: {reason}", None)
    return Report.of(errors.values(), sources=[unit.source for unit in units])


def _at_first_mention(diagnostic: Diagnostic, name: str, units: Sequence[Unit]) -> Diagnostic:
    word = re.findall(r"\w+", re.split(r"[(<]", name)[0])[-1:]
    for source in (unit.source for unit in units if word):
        if found := re.search(rf"\b{re.sub('^cuda', '(?:cuda|hip)', word[0])}\b", source.code):
            line, column, end_line, end_column = source.span(*found.span())
            return replace(
                diagnostic, file=source.name, line=line, column=column, end_line=end_line, end_column=end_column
            )
    return diagnostic
