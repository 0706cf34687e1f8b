"""A kernel as NVIDIA's tools see it, whichever device it runs on."""

import functools
import logging
from contextlib import suppress
from typing import NamedTuple

from workbench import frontend, ptx
from workbench.core import targets
from workbench.core.signatures import Signature
from workbench.devices.cpu.context import is_of_a_library
from workbench.devices.cuda import nvidia
from workbench.devices.machine_code import MachineCode, MachineKernel
from workbench.devices.protocol import Device
from workbench.errors import LaunchError, WorkbenchError
from workbench.kernels.compiled import Compiled
from workbench.measure.occupancy import Occupancy
from workbench.system import exits
from workbench.system.worker import Died, Lock, TimedOut, Worker
from workbench.toolchain import mangling, nvrtc, resources, sass
from workbench.toolchain.clang import COMPILE_DEADLINE
from workbench.toolchain.resources import Assembled, Resources

_log = logging.getLogger(__name__)


class AssembledKernel(NamedTuple):
    compiler: str
    ptx: str
    """The PTX of the whole module, with its line information."""
    symbol: str
    resources: Resources


class Assembler:
    """Runs NVIDIA's tools in a child process of its own, and remembers their latest results."""

    def __init__(self, background: Device | None = None) -> None:
        """Makes an assembler. Given a `background` device, it has the lowest priority, and asks that one for PTX."""
        self._background = background
        self._helper: Worker[resources.NvidiaCompiler] = Worker(
            f"{resources.__name__}:NvidiaCompiler", in_background=bool(background)
        )
        self.assembled = functools.lru_cache(maxsize=16)(self._assembled)
        self._machine_codes, self._lock = functools.lru_cache(maxsize=8)(self._machine_code), Lock()

    def machine_code(self, source: Compiled, instances: tuple[Signature, ...] = ()) -> MachineCode | None:
        """The code to count, with some `instances` of templates; None if NVIDIA's tools cannot build it."""
        with self._lock, suppress(exits.Killed):  # a second thread waits for the first one's result
            return self._machine_codes(source, instances)
        return None  # which is not remembered

    def _assembled(self, source: Compiled, instances: tuple[Signature, ...]) -> Assembled:
        unit, declared = source.unit.runnable, (*source.parse.declared, *instances)
        majors = (nvidia.cupy_major(), 13, 12) if unit.target.version >= 75 else (12,)
        if unit.lang == "cuda" and (major := next((major for major in majors if major and nvrtc.find(major)), None)):
            try:
                code = frontend.device_code(unit, tuple(each.name for each in instances))
                return self._helper.remote(COMPILE_DEADLINE).assembled(unit, declared, code, major)
            except (WorkbenchError, Died, TimedOut) as error:  # NVIDIA's compilers refuse some of what clang takes
                exits.raise_if_killed("NVRTC", error.code if isinstance(error, Died) else None)
                _log.info("assembling clang's PTX, since NVRTC failed: %s", error)
        return resources.from_clang(unit, (self._background or source.device).optimized_ptx(source.binary))

    def _machine_code(self, source: Compiled, instances: tuple[Signature, ...]) -> MachineCode | None:
        try:
            compiler, text, cubin, kernels, variables = self.assembled(source, instances)
            if source.unit.target.version < sass.OLDEST:  # Turing's code is the nearest that can be read
                cubin, _ = resources.assemble(source.unit, text, [f"-arch=sm_{sass.OLDEST}"])
            code = sass.disassemble(cubin)
        except exits.Killed:
            raise
        except WorkbenchError as error:
            _log.info("counting clang's PTX, with no machine code: %s", error)
            return None
        found = {clangs: MachineKernel(symbol, used, code[symbol]) for clangs, (symbol, used) in kernels.items()}
        return MachineCode(compiler, text, found, variables)


foreground = Assembler()


def of(source: Compiled, kernel: Signature) -> AssembledKernel:
    code = foreground.assembled(source, ())
    if kernel.symbol not in code.kernels:
        raise LaunchError(f"the compiler produced no code for `{kernel.name}`")
    return AssembledKernel(code.compiler, code.ptx, *code.kernels[kernel.symbol])


def occupancy(source: Compiled, kernel: Signature, threads: int, shared_bytes: int, blocks: int | None) -> Occupancy:
    target = targets.named(source.unit.target.cuda_arch)
    used = of(source, kernel).resources
    return Occupancy(kernel.name, target, used, threads, shared_bytes, nvidia.specification_for(source.unit), blocks)


def launched_instances(source: Compiled) -> tuple[Signature, ...]:
    """The instances of the user's kernel templates that a program launches."""
    declared = {kernel.symbol for kernel in source.parse.kernels}
    symbols = (name for name, function in ptx.parse(source.binary.ptx).functions.items() if function.is_kernel)
    named = ((mangling.instance_name(s), s) for s in symbols if s not in declared and not is_of_a_library(s))
    return tuple(Signature(name, symbol, "", (), None, "", 0, 0) for name, symbol in named if name)
