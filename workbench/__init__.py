"""A Jupyter workbench that checks, runs and times GPU kernels, with or without a GPU.

In a notebook, `%load_ext workbench` adds the `%%gpukernel` magic. In Python, start from `check` and `build`.
"""

import builtins
import importlib
import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from workbench.api import build, check, find, load_inline, rule, run
    from workbench.core.diagnostics import Diagnostic, Report
    from workbench.devices.arrays import Strided
    from workbench.errors import (
        ArgumentError,
        CompileError,
        ExitError,
        HostError,
        KernelError,
        KernelWarning,
        LaunchError,
        OptionError,
        TraceError,
        VerificationError,
        WorkbenchError,
    )
    from workbench.host.functions.module import HostFunction
    from workbench.kernels.launch import Launch
    from workbench.kernels.module import Kernel, Module
    from workbench.kernels.pipes import Local, Pipe
    from workbench.kernels.prepared import Run
    from workbench.kernels.verify import verify
    from workbench.measure.callables import bench
    from workbench.measure.comparison import compare
    from workbench.measure.profile import Profile
    from workbench.measure.roofline import roofline
    from workbench.measure.sweep import sweep
    from workbench.measure.timing import Timing
    from workbench.notebook.answers import load
    from workbench.notebook.exercises import exercise
    from workbench.notebook.explorer import explore
    from workbench.trace.accesses import Access
    from workbench.trace.trace import Trace

__all__ = [
    "Access",
    "ArgumentError",
    "CompileError",
    "Diagnostic",
    "ExitError",
    "HostError",
    "HostFunction",
    "Kernel",
    "KernelError",
    "KernelWarning",
    "Launch",
    "LaunchError",
    "Local",
    "Module",
    "OptionError",
    "Pipe",
    "Profile",
    "Report",
    "Run",
    "Strided",
    "Timing",
    "Trace",
    "TraceError",
    "VerificationError",
    "WorkbenchError",
    "bench",
    "build",
    "check",
    "compare",
    "exercise",
    "explore",
    "find",
    "load",
    "load_inline",
    "roofline",
    "rule",
    "run",
    "sweep",
    "verify",
]

# Lightest first. Helper processes import this package too, and must not pay for NumPy.
_HOMES = (
    "core.diagnostics",
    "errors",
    "measure.timing",
    "trace.accesses",
    "trace.trace",
    "api",
    "kernels.launch",
    "kernels.module",
    "kernels.verify",
    "host.functions.module",
    "notebook.exercises",
    "kernels.pipes",
    "devices.arrays",
    "measure.callables",
    "measure.comparison",
    "measure.roofline",
    "measure.sweep",
    "notebook.answers",
    "notebook.explorer",
)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    modules = (importlib.import_module(f"workbench.{home}") for home in _HOMES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    from workbench.notebook import magic

    magic.register(shell)


logging.getLogger(__name__).addHandler(logging.NullHandler())
if hasattr(builtins, "get_ipython"):  # findings and progress belong in the cell, even without the magics
    importlib.import_module("workbench.notebook.session").install()
