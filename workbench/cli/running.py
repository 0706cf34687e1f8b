"""`gpukernel run`: a program from its sources, or one that `gpukernel nvcc` has built."""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench import api
from workbench.cli import output
from workbench.core import options
from workbench.core.diagnostics import Report
from workbench.errors import CompileError, KernelError, OptionError
from workbench.host import program
from workbench.host.helper import Helper
from workbench.host.runnable import ProgramRun, Runnable
from workbench.host.standalone import loading
from workbench.host.standalone.files import Contents
from workbench.system import cache


def run(paths: list[Path], flags: list[str], arguments: list[str], as_json: bool, name: str | None = None) -> int:
    """Runs a program, and returns its exit code, or 1 after an error.

    `name` is its `argv[0]`, if it is a built program that has started this itself.
    """
    report, result, scratch = Report(), None, cache.Scratch()
    try:
        if contents := _built(paths, is_expected=name is not None):
            runnable = loading.runnable(contents, name or str(paths[0]), flags, scratch.path)
            if name and contents.why_no_gpu and api.has_gpu():
                print(
                    f"{name}: this runs on the CPU device, although there is a GPU. {contents.why_no_gpu}",
                    file=sys.stderr,
                )
        else:
            built = program.Program(api.units_of(paths, options.parse(flags)))  # its folder lasts as long as it does
            runnable = built.runnable
        report = runnable.report
        result = _run(runnable, arguments, as_json, name or (str(paths[0]) if contents else "./program"))
        found = result.report
    except (CompileError, KernelError) as error:
        found, result = error.report, getattr(error, "run", None)
    report = Report.of((*report.diagnostics, *found.diagnostics), (), (*report.sources, *found.sources))
    if as_json:
        record = {key: getattr(result, key, None) for key in ("device", "stdout", "stderr", "returncode", "seconds")}
        record["launches"] = [output.launch_record(launch) for launch in result.launches] if result else []
        record["remarks"] = result.remarks if result else []
        print(
            json.dumps(record | {"diagnostics": [output.record(each, report) for each in report.diagnostics]}, indent=2)
        )
    elif not (result and result.returncode == -signal.SIGPIPE):  # as after `| head`
        remarks = [result.coverage, *result.remarks, *output.profiles(result.launches)] if result else []
        for text in filter(None, (report.text(output.has_color(sys.stderr)), *remarks)):
            print(text, file=sys.stderr)
    return result.returncode if result and report.ok else 1


def _built(paths: list[Path], is_expected: bool) -> Contents | None:
    data = paths[0].read_bytes()
    contents = Contents.read(data, str(paths[0]))
    if (data.startswith(b"\x7fELF") or is_expected) and (not contents or paths[1:]):
        raise OptionError(
            f"`{paths[0]}` is not one program as `gpukernel nvcc` built it; `strip` removes what it needs"
        )
    return contents


def _run(runnable: Runnable, arguments: list[str], as_json: bool, name: str) -> ProgramRun:
    """Runs a program on this process's own streams, so that its bytes pass as they are, and with no limit."""
    streams: dict[str, int] = {}
    for number, stream in enumerate(("stdin", *(() if as_json else ("stdout", "stderr")))):
        with suppress(OSError):  # it may be closed
            streams[stream] = os.dup(number)
    details: dict[str, Any] = {"outputs": {key: each for key, each in streams.items() if key != "stdin"}, "name": name}
    helper = Helper(inherited=streams.values())
    try:
        return program.run(runnable, arguments, streams.get("stdin", b""), through=helper, **details)
    finally:
        helper.worker.stop()
        for descriptor in streams.values():
            os.close(descriptor)
