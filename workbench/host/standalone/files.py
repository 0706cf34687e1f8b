"""The format of what `gpukernel nvcc` writes: an ELF file for the system, and after it a ZIP archive for the workbench.

Linkers, `ar` and the loader ignore what follows an ELF file. With NVIDIA's nvcc installed, that file is the one that it
built. The archive holds no code of the workbench's, so it outlasts an upgrade: `host.o` is linked at each start.
"""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from workbench.core import options
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.errors import OptionError

FORMAT = 1
_MANIFEST = "gpukernel.json"
_ARCHIVE_START, _MEMBER_HEADER = b"!<arch>\n", 60


@dataclass(frozen=True)
class StoredUnit:
    """A source with the user's headers that it includes, and the flags that it was compiled with."""

    number: int | None
    """The number by which its host half knows its device half; None for plain C or C++."""
    name: str
    folder: str
    lang: str
    flags: list[str]
    text: str
    included: dict[str, str]
    """The text of each header, by its path."""

    def unit(self, more_flags: list[str]) -> Unit:
        chosen = options.parse([*self.flags, *more_flags, "--device=cpu"])
        unit = Unit.of(Source(self.name, self.text), replace(chosen, lang=self.lang if self.number else None))
        return replace(unit, folder=self.folder, cells=tuple(Source(*each) for each in self.included.items()))


@dataclass(frozen=True)
class Contents:
    units: list[StoredUnit] = field(default_factory=list)
    host_object: bytes = b""
    """The host code for the CPU device, as one relocatable object."""
    frames: bytes = b""
    """Clang's records of its stack frames."""
    link_flags: list[str] = field(default_factory=list)
    why_no_cpu: str = ""
    """The reason, if it has no code for the CPU device."""
    why_no_gpu: str = ""
    """The reason, if its ELF file is not nvcc's."""

    def appended_to(self, elf: bytes) -> bytes:
        """The bytes of the whole object or program."""
        stream = io.BytesIO()
        stream.write(elf)
        manifest = {name: value for name, value in asdict(self).items() if not isinstance(value, bytes)}
        members = {
            _MANIFEST: json.dumps({"format": FORMAT, **manifest}).encode(),
            "host.o": self.host_object,
            "frames": self.frames,
        }
        with zipfile.ZipFile(stream, "a") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
        return stream.getvalue()

    @classmethod
    def read(cls, data: bytes, name: str) -> "Contents | None":
        """The contents of a file, or None if `gpukernel nvcc` did not write it."""
        if not data.startswith(b"\x7fELF") or not zipfile.is_zipfile(io.BytesIO(data)):
            return None
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if _MANIFEST not in archive.namelist():
                    return None
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest.pop("format") > FORMAT:
                    raise OptionError(f"`{name}` was built by a newer workbench; upgrade this one, or build it again")
                units = [StoredUnit(**each) for each in manifest.pop("units")]
                return cls(units, archive.read("host.o"), archive.read("frames"), **manifest)
        except (zipfile.BadZipFile, zipfile.zlib.error):  # type: ignore[attr-defined]
            raise OptionError(f"`{name}` is damaged; build it again") from None


class OutputFile(NamedTuple):
    """A file that the command is to write."""

    path: Path
    data: bytes
    is_executable: bool = False

    def write(self) -> None:
        """Writes the whole file or, if interrupted, nothing. Raises OptionError."""
        path, mode = self.path, 0o777 if self.is_executable else 0o666
        try:
            if path.exists() and not path.is_file():  # such as /dev/null
                path.write_bytes(self.data)
                return
            unfinished = path.with_name(f".{path.name}.{os.getpid()}")
            try:
                with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                    file.write(self.data)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
        except OSError as error:
            raise OptionError(f"cannot write `{path}`: {error.strerror}") from None


def is_library(data: bytes) -> bool:
    return data.startswith(_ARCHIVE_START)


def members(library: bytes) -> Iterator[bytes]:
    """The objects in a static library."""
    at = len(_ARCHIVE_START)
    while at + _MEMBER_HEADER <= len(library):
        start, size = at + _MEMBER_HEADER, int(library[at + 48 : at + 58])
        if library.startswith(b"\x7fELF", start):
            yield library[start : start + size]
        at = start + size + size % 2
