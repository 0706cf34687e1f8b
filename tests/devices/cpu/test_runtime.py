"""The runtime is a core and its extras. A launch must never call what has not been loaded."""

import ctypes
import re

import numpy as np
from elftools.elf.elffile import ELFFile

import workbench as wb
from workbench import api
from workbench.core.options import Options
from workbench.devices.cpu import native
from workbench.devices.cpu.device import CpuDevice
from workbench.kernels import compiled


def test_the_core_needs_the_extras_only_for_observers_the_heap_and_asynchronous_copies():
    with open(native.Toolchain("native").runtime._name, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        undefined = [each.name for each in symbols if each.name and each["st_shndx"] == "SHN_UNDEF"]
    ours = [name for name in undefined if not hasattr(ctypes.CDLL("libm.so.6"), name)]
    assert {re.match(r"_ZN?\d+([A-Za-z][a-z_]+)", name)[1] for name in ours} == {
        *("Counters", "Tracer"),
        *("open_heap", "close_heap", "drop_copies"),
    }


def test_a_first_kernel_whose_malloc_is_optimised_away_has_a_heap():
    source = """__global__ void k(int* x, int n) {
        int known;
        asm volatile("mov.u32 %0, 0;" : "=r"(known));
        if (known) *(void**)x = malloc(n);
        *x = n;
    }"""
    module, x = wb.Module(compiled.compile(api.unit_of(source, Options()), CpuDevice())), np.zeros(2, np.int32)
    module.k[1, 1](x, 7)
    assert x[0] == 7
