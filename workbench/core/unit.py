"""A unit is everything that decides what a source means. Checker and compilers all work from the same one."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.core import languages, session, targets
from workbench.core.options import Options
from workbench.core.source import Source
from workbench.core.targets import Target
from workbench.errors import OptionError


@dataclass(frozen=True)
class Unit:
    source: Source
    lang: str
    target: Target
    options: Options
    folder: str
    """The folder in which `#include "..."` looks first."""
    cells: tuple[Source, ...] = ()
    """Named cells, which stand in that folder as if they were files."""
    instance: str | None = None
    """A template to instantiate, such as `shift<short, 3>`."""
    is_ported: bool = False
    """Whether it is read for PTX, in order to run: HIP as CUDA, and OpenCL with our builtins."""
    epilogue: str = ""
    """Host code of ours that follows the source."""
    has_debug_info: bool = False
    """Whether its IR is to describe its variables and types, for a trace."""
    cell_warnings: tuple[str, ...] = field(default=(), compare=False)
    """Those of its `-W` flags that stand on a magic's line."""
    is_graded: bool = field(default=False, compare=False)
    """Whether it is someone's answer, whose own `-W` flags have no say in `wb.verify`."""

    @classmethod
    def of(cls, source: str | Path | Source, options: Options) -> "Unit":
        folder = os.getcwd()
        if isinstance(source, Path):
            folder = str(source.absolute().parent)
            source = read_source(source)
        elif isinstance(source, str):
            source = Source.of(source)
        elif not isinstance(source, Source):
            raise OptionError(f"a source is text or a pathlib.Path, not {type(source).__name__}")
        lang = options.lang or languages.of(source)
        target = targets.named(languages.LANGUAGES[lang].default_target)
        cells = tuple(cell for cell in session.current.named_cells.values() if cell.name != source.name)
        return cls(source, lang, target, options, folder, cells if "include" in source.text else ()).changed(options)

    def changed(self, options: Options) -> "Unit":
        options = replace(options, include_folders=tuple(map(os.path.abspath, options.include_folders)))
        found = (os.path.abspath(name) if os.path.isfile(name) else name for name in options.pre_includes)
        options = replace(options, pre_includes=tuple(found))  # a helper process has a working folder of its own
        options = replace(options, keep_in=options.keep_in and os.path.abspath(options.keep_in))
        target = targets.named(options.target) if options.target else self.target
        return replace(self, lang=options.lang or self.lang, target=target, options=options)

    @property
    def language(self) -> languages.Language:
        return languages.LANGUAGES[self.lang]

    @property
    def is_host_only(self) -> bool:
        """Whether it is plain C or C++: so its suffix says, and its text says nothing else."""
        is_plain = Path(self.source.name).suffix in (".c", ".cc", ".cpp", ".cxx") and not self.options.lang
        return is_plain and self.lang == "cuda" and not re.search(r"\b__global__\b|<<<", self.source.code)

    @property
    def runnable(self) -> "Unit":
        """The unit as it is compiled to PTX: HIP becomes CUDA, and OpenCL gets our builtins."""
        return self if self.lang == "cuda" else replace(self, lang=self.lang.replace("hip", "cuda"), is_ported=True)

    @property
    def path(self) -> str:
        """The name under which compilers see the source."""
        return os.path.join(self.folder, os.path.basename(self.source.name))

    @property
    def texts(self) -> dict[str, str]:
        """The text that clang sees of each virtual file.

        The source ends with a mention of `instance`, which instantiates it.
        """
        texts = {path: _with_launches_joined(source) for path, source in self.virtual_files.items()}
        if self.instance:
            texts[self.path] += f"\n\nvoid* {INSTANCE_FUNCTION}() {{ return (void*)&{self.instance}; }}\n"
        if self.epilogue:
            texts[self.path] += f"\n\n{self.epilogue}\n"
        return texts

    @property
    def virtual_files(self) -> dict[str, Source]:
        """The sources that are not read from disk, by the path that compilers know them by."""
        return {os.path.join(self.folder, cell.name): cell for cell in self.cells} | {self.path: self.source}


INSTANCE_FUNCTION = "__gpukernel_instance"
_SPACED_LAUNCH = re.compile(r"(?P<operator>operator\s*)?(?P<opening><< *<)[^;]*?(?P<closing>>> *>)(?=\s*\()")


def _with_launches_joined(source: Source) -> str:
    """The text with each launch's angle brackets joined.

    Visual Studio spaces a launch as `<< <a, b>> >`, which nvcc takes and clang does not. No column moves.
    """
    text = source.text
    for found in _SPACED_LAUNCH.finditer(source.code):
        if found["operator"]:
            continue
        for bracket, (start, end) in (("<<<", found.span("opening")), (">>>", found.span("closing"))):
            text = text[:start] + bracket.ljust(end - start) + text[end:]
    return text


def read_source(path: Path) -> Source:
    if not path.is_file():
        raise OptionError(f"`{path}` is not a file")
    try:
        return Source.read(path)
    except OSError as error:
        raise OptionError(f"cannot read `{path}`: {error.strerror}") from None
