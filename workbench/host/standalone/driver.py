"""The child process of `gpukernel nvcc`. All compilers are in its process group, so they end with the command."""

import os
from pathlib import Path

from workbench.core.nvcc_flags import Command
from workbench.errors import OptionError
from workbench.host.standalone.building import Builder, Built
from workbench.host.standalone.files import OutputFile
from workbench.system import serving

_SOURCES = (".cu", ".cpp", ".cc", ".cxx", ".c", ".hip")


class Driver:
    def build(self, command: Command, paths: list[Path], given: Path | None, folder: Path) -> Path | None:
        """Carries out a command, and returns the program's path if it links one. Raises CompileError.

        `given` is the path of `-o`, and `folder` is for temporary files. The parent is notified of each `OutputFile`,
        and of each text or report to print.
        """
        builder, takes_any = Builder(command, folder, serving.notify), "-x" in command.settings
        sources = [path for path in paths if path.suffix in _SOURCES or (takes_any and not _is_built(path))]
        if unknown := [path for path in paths if path not in sources and not _is_built(path)]:
            raise OptionError(f"`{unknown[0]}` is neither a source, an object nor a library; `-x cu` takes it as CUDA")
        if command.mode in ("-c", "-dc"):
            if given and len(sources) > 1:
                raise OptionError(f"`-o` names one file, and `{command.mode}` makes one for each source")
            for source in sources:
                built, target = builder.compile(source), given or Path(source.with_suffix(".o").name)
                serving.notify(OutputFile(target, built.data))
                if command.settings.keys() & {"-MD", "-MMD"}:
                    serving.notify(_dependencies(command, built, source, target))
            return None
        inputs = [builder.compile(path) if path in sources else path for path in paths]
        if command.mode == "-lib":
            output = OutputFile(given or Path("a.a"), builder.archive(inputs))
        elif command.mode == "-dlink":  # the final link does that
            output = OutputFile(given or Path("a_dlink.o"), builder.empty_object())
        else:
            output = OutputFile(given or Path("a.out"), builder.link(inputs).data, is_executable=True)
        serving.notify(output)
        return output.path if output.is_executable else None


def _is_built(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"\x7fELF", b"!<ar")


def _dependencies(command: Command, built: Built, source: Path, target: Path) -> OutputFile:
    """The rule of `-MD` or `-MMD`, which names the user's own headers."""
    words = command.settings.get("-MT", str(target)), str(source), *built.headers
    names = [word.replace(" ", r"\ ") for word in words]
    rules = f"{names[0]}: {' '.join(names[1:])}\n" + "".join(f"{name}:\n" for name in names[2:])
    return OutputFile(Path(command.settings.get("-MF") or target.with_suffix(".d")), os.fsencode(rules))
