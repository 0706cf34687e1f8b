"""The magics: `%%gpukernel`, `%gpuinfo` and `%gpuexplain`. `%load_ext` waits for nothing that they use."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from traitlets import Unicode

from workbench.core import options
from workbench.core.source import Source
from workbench.errors import OptionError
from workbench.notebook import completion, hosts, launch_line, session, shell_nvcc
from workbench.notebook.nvcc4jupyter import Aliases
from workbench.system import background

if TYPE_CHECKING:
    from workbench.notebook.cell import Notebook


Function = TypeVar("Function", bound=Callable[..., object])


def _with_options_in_its_help(magic: Function) -> Function:
    entries = (f"{usage}\n    {help}".replace("`", "") for usage, help in options.described())
    magic.__doc__ = inspect.cleandoc(magic.__doc__ or "").replace("{options}", "\n".join(entries))
    return magic


@magics_class
class GpuKernel(Magics):
    flags = Unicode("", help="Options that every %%gpukernel cell starts with, such as '--device cpu -Wall'.").tag(
        config=True
    )

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._running = hosts.RunningCell(shell)
        self._told_of_gpu = False

    @functools.cached_property
    def _notebook(self) -> "Notebook":
        from workbench.notebook.cell import Notebook

        assert self.shell
        return Notebook(self.shell.user_ns)

    @no_var_expand
    @cell_magic
    @_with_options_in_its_help
    def gpukernel(self, line: str, cell: str) -> None:
        """Check, compile, launch and time a GPU kernel.

            %%gpukernel [options] [name<<<grid, block[, shared_bytes]>>>(arguments)]
            %%gpukernel [options] host_function(arguments)

        The parts of the launch are Python expressions. The kernel runs once on your arrays, and is then
        timed on copies. Without a launch, a cell with a main() is built and run as a program. In every case
        each kernel becomes a Python name, and so does a function that is extern "C" or works on tensors.

        {options}

        %config GpuKernel.flags = "..." sets defaults.
        """
        from workbench import api
        from workbench.notebook.cell import Cell

        text, first_line = self._running.body(cell)
        with hosts.without_traceback():
            try:
                words, launch = launch_line.split(line)
                chosen = options.parse([*self._defaults(), *words])
            except OptionError as error:
                self._notebook.invalidate(self._running.id, line, Source.of(text), error)
                raise
            self._mention_idle_gpu(chosen.device)
            unit = api.unit_of(Source.of(text, chosen.name or "cell", first_line), chosen)
            Cell(
                self._notebook, self._running.id, replace(unit, cell_warnings=options.parse(words).warnings), launch
            ).run()

    @line_magic
    def gpuinfo(self, line: str) -> None:
        """List the devices and tools, and say why one is missing."""
        from workbench.devices import info

        print(info.describe())

    @line_magic
    def gpuexplain(self, line: str) -> None:
        """Show what a warning group finds, why that matters, and the fix. Without a group, list them."""
        from workbench.checks import explain

        with hosts.without_traceback():
            hosts.show_markdown(explain.page(line))

    def _defaults(self) -> list[str]:
        words, launch = launch_line.split(self.flags)
        if launch:
            raise OptionError("`GpuKernel.flags` can hold only options, and not a launch")
        return words

    def _mention_idle_gpu(self, device: str) -> None:
        from workbench.devices.cuda import nvidia

        if device == "auto" and not self._told_of_gpu and nvidia.survey().gpus and nvidia.why_unavailable():
            print(f"Kernels run on the CPU although there is a GPU: {nvidia.why_unavailable()}.")
            self._told_of_gpu = True


def register(shell: InteractiveShell) -> None:
    session.install()
    if isinstance(shell.magics_manager.registry.get("GpuKernel"), GpuKernel):  # `gpukernel lab` has seen to it
        return
    magics = GpuKernel(shell)
    shell.register_magics(magics)
    Aliases(magics._running.body, magics._defaults).register(shell)
    completion.register(shell)
    shell_nvcc.register(shell)
    background.start(_warm_up)


def _warm_up() -> None:
    from workbench import api

    api.prepare()
