"""The disk cache of precompiled headers and native code. All of it can be deleted at any time."""

import dataclasses
import fcntl
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs

from workbench.errors import WorkbenchError

SIZE_LIMIT = 1 << 30
FILL_SHARED = "GPUKERNEL_FILL_SHARED_CACHE"
"""The environment variable that sends new entries to the shared cache, also in the helpers of `gpukernel prepare`."""
_TEMPORARY = os.environ.get("TMPDIR") or "/tmp"
_LEAST_ROOM = 200 << 20  # a compiler that meets a full disk blames the source
_IN_USE_SECONDS = 10  # an entry touched this recently may be on its way to another notebook's compiler

_ABANDONED_SECONDS = 600  # for an entry that is being built, and for a folder, which is read over a longer time
_SCALARS = (str, int, float, Path)

_log = logging.getLogger(__name__)


def shared() -> Path:
    """The folder that an administrator has prepared for all users of this installation."""
    return Path(sys.prefix, "share/gpukernel/cache")


def _own() -> list[Path]:
    """The second serves while the first is full or read-only."""
    return [platformdirs.user_cache_path("gpukernel"), Path(_TEMPORARY, f"gpukernel-cache-{os.geteuid()}")]


def folders() -> list[Path]:
    """The folders in which entries may be. Code is loaded from them, so another user's folder does not count."""
    if FILL_SHARED in os.environ:
        return [shared()]
    return [shared(), *(path for path in _own() if not os.path.exists(path) or path.stat().st_uid == os.geteuid())]


def folder() -> Path:
    """The folder that new entries go to."""
    mode, candidates = (0o755, folders()) if FILL_SHARED in os.environ else (0o700, folders()[1:])
    for path in candidates:
        with suppress(OSError):
            path.mkdir(mode=mode, parents=True, exist_ok=True)
            if os.access(path, os.W_OK) and path.stat().st_uid == os.geteuid():
                path.chmod(mode)
                if shutil.disk_usage(path).free >= _LEAST_ROOM:
                    return path
    places = " and ".join(map(str, candidates or _own()))
    advice = "run this as the owner of the installation" if FILL_SHARED in os.environ else "XDG_CACHE_HOME moves it"
    raise WorkbenchError(f"cannot write a cache: {places} must be writable and have room; {advice}")


def digest(key: object) -> str:
    """A hash of a value's fields. Raises TypeError for a type that is not known to be plain data."""
    hashed = hashlib.sha256()
    for part in _parts(key):
        hashed.update(len(part).to_bytes(8, "little") + part)
    return hashed.hexdigest()[:32]


def _parts(value: object) -> Iterator[bytes]:
    if value is None or isinstance(value, _SCALARS):
        yield from (type(value).__name__.encode(), str(value).encode(errors="surrogatepass"))
    elif isinstance(value, bytes):
        yield from (b"bytes", value)
    elif isinstance(value, list | tuple):
        yield b"[%d" % len(value)
        for item in value:
            yield from _parts(item)
    elif isinstance(value, Mapping):
        yield from _parts(list(value.items()))
    elif dataclasses.is_dataclass(value):
        yield from _parts([getattr(value, field.name) for field in dataclasses.fields(value)])
    else:
        raise TypeError(f"a {type(value).__name__} cannot be part of a cache key")


def find(suffix: str, key: object) -> Path | None:
    name = digest(key) + suffix
    for path in (each / name for each in folders()):
        with suppress(OSError):
            if _seal(path).read_text() == _size(path):
                with suppress(OSError):
                    os.utime(path)
                return path
    return None


def entry(suffix: str, key: object, build: Callable[[Path], object]) -> Path:
    """The file for `key`, which `build` writes if it is missing. The key must hold all that decides its contents.

    An entry appears whole or not at all, and of two processes that want the same one, the second waits.
    """
    if found := find(suffix, key):
        return found
    path = folder() / f"{digest(key)}{suffix}"
    try:
        with open(path.parent / f".lock-{path.name[:2]}", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not find(suffix, key):
                _log.debug("building %s", path)
                build(unfinished := path.with_suffix(".part"))
                _remove(path)
                _seal(path).write_text(_size(unfinished))
                unfinished.replace(path)
                if path.name[0] == "0" or path.stat().st_size > 1 << 20:  # listing it all costs more than a small entry
                    _trim(path.parent)
    except OSError as error:
        raise WorkbenchError(
            f"cannot write to the cache in {path.parent}: {error.strerror}; set XDG_CACHE_HOME to move it"
        ) from None
    return path


class Scratch:
    """A folder for as long as this object lives. If its process is killed, the next one removes it."""

    def __init__(self) -> None:
        parent = folder()
        with open(parent / ".lock-scratch", "w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            for other in parent.glob(".scratch-*"):
                with suppress(OSError), open(other / ".held") as held:
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(other)
            self.path = Path(tempfile.mkdtemp(prefix=".scratch-", dir=parent))
            descriptor = os.open(self.path / ".held", os.O_CREAT | os.O_WRONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        weakref.finalize(self, _remove_own, self.path, os.getpid())
        weakref.finalize(self, os.close, descriptor)


def _remove_own(scratch: Path, owner: int) -> None:
    if os.getpid() == owner:  # a fork has a copy of the object, while its parent still uses the folder
        shutil.rmtree(scratch, ignore_errors=True)


def _seal(path: Path) -> Path:
    """Holds the entry's size, so that one which a crash or a copy has cut short is built again."""
    return path.with_name(f".{path.name}.size")


def _size(path: Path) -> str:
    return str(len(os.listdir(path)) if path.is_dir() else path.stat().st_size)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    _seal(path).unlink(missing_ok=True)


def _trim(parent: Path) -> None:
    """Removes the entries that were used longest ago, until the rest fit the limit."""
    entries = []
    for path in parent.glob("[!.]*"):
        with suppress(FileNotFoundError):  # other processes rename and remove entries meanwhile
            entries.append((path.stat().st_mtime, sum(each.stat().st_size for each in (path, *path.rglob("*"))), path))
    excess = sum(size for _, size, _ in entries) - SIZE_LIMIT
    for used, size, path in sorted(entries):
        if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
            break
        with suppress(FileNotFoundError):
            if (not path.is_dir() and path.suffix != ".part") or used < time.time() - _ABANDONED_SECONDS:
                _remove(path)
                excess -= size
