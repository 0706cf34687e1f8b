"""Collects what a kernel prints. The driver writes it to C's stdout, which no cell would show."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO

from workbench.devices.wire import OUTPUT_CUT, OUTPUT_LIMIT
from workbench.system import memory_files

_flush_c_streams = ctypes.CDLL(None).fflush
_lock = threading.Lock()


@contextmanager
def c_output() -> Iterator[StringIO]:
    """Captures C's stdout, and its stderr for a failed `assert`. The result is filled when the block ends."""
    text = StringIO()
    with _lock, open(memory_files.create("printf"), "rb") as file:
        _flush_c_streams(None)
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
            yield text
        finally:
            _flush_c_streams(None)
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
            file.seek(0)
            text.write(file.read(OUTPUT_LIMIT).decode(errors="replace") + (OUTPUT_CUT if file.read(1) else ""))
