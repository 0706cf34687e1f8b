"""`wb.load_inline`: a PyTorch extension, built with the workbench's own tensors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from workbench.core import nvcc_flags, options
from workbench.core.diagnostics import Report
from workbench.core.options import Options
from workbench.core.source import Source
from workbench.errors import OptionError, UnknownNameError, unknown
from workbench.host.functions.module import HostFunction, HostModule
from workbench.toolchain import supplied

Texts = str | Sequence[str] | None


class Extension:
    """The functions of an extension, as its attributes."""

    def __init__(self, name: str, module: HostModule) -> None:
        self.__name__, self._module = name, module
        self._names = list(dict.fromkeys(each.name for each in module._compiled.parse.functions if each.is_bound))
        early = module._builds.get((None, None, module._compiled.device))
        self.report: Report = early.runnable.report if early else module.report
        """The checker's report on all its sources."""

    def __getattr__(self, name: str) -> HostFunction:
        if name.startswith("__") or "_names" not in vars(self):
            raise AttributeError(name)
        if name not in self._names:
            raise UnknownNameError(f"in `{self.__name__}`, {unknown('function', name, self._names)}")
        return HostFunction(self._module, self._module._functions[name], None)

    def __dir__(self) -> list[str]:
        return self._names

    def __repr__(self) -> str:
        return f"<extension {self.__name__} for {self._module._compiled.device.name}: {', '.join(self._names)}>"


def sources(cpp: Texts, cuda: Texts, functions: Texts | Mapping[str, str]) -> list[Source]:
    """The C++ source with the bindings of `functions`, and then the CUDA source if there is one."""
    parts = _listed(cpp)
    if functions is not None:
        definitions = (f'    m.def("{name}", &{name});' for name in _listed(functions))
        parts += ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *definitions, "}"]
    texts = {"cpp_sources": "\n".join(parts), "cuda_sources": "\n".join(_listed(cuda))}
    return [Source.of(text, name) for name, text in texts.items() if text or name == "cpp_sources"]


def options_for(name: str, flags: Texts, linker: Texts, folders: Any, has_headers: bool, is_cuda: bool) -> Options:
    """The options of one source. Those of the C++ source are its compiler's, and not nvcc's."""
    words = [word for flag in _listed(flags) for word in flag.split()]
    words = [
        word if is_cuda or word.startswith(("-D", "-U", "-I", "-O", "-std")) else f"-Xcompiler={word}" for word in words
    ]
    words += (word for flag in _listed(linker) for word in flag.split() if word.startswith(("-l", "-L")))
    words += [*(f"-I{os.fspath(folder)}" for folder in folders or ()), f"-DTORCH_EXTENSION_NAME={name}"]
    chosen = options.parse(nvcc_flags.in_our_words(words), Options(lang="cuda"))
    return replace(chosen, pre_includes=(supplied.TORCH, *chosen.pre_includes)) if has_headers else chosen


def _listed(texts: Any) -> list[str]:
    listed = [] if texts is None else [texts] if isinstance(texts, str) else list(texts)
    if not all(isinstance(each, str) for each in listed):
        raise OptionError(f"sources, functions and flags are strings or lists of strings, unlike {texts!r:.60}")
    return listed
