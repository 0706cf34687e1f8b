"""Builds a binary with NVIDIA's compilers: for a GPU, and for the CPU device where clang refuses a source."""

from dataclasses import replace

from workbench import ptx
from workbench.core.device_code import DeviceCode
from workbench.core.unit import Unit
from workbench.devices.wire import Binary
from workbench.frontend.result import Parse
from workbench.toolchain import cubin


def compile(unit: Unit, parse: Parse, code: DeviceCode, major: int, driver: int | None = None) -> Binary:
    """Compiles a unit with the NVRTC of version `major`. `driver` is the newest CUDA that can load the result."""
    output = cubin.compile(unit, parse.declared, code, major, driver)
    module, declared = ptx.parse(output.ptx), set(output.symbols.values())
    # A library's constants stay on the GPU. So does a variable that starts as an address, which is one process's.
    state = {
        variable.name: (variable.size, variable.initial)
        for variable in module.variables.values()
        if variable.is_state and not variable.references
        if variable.name in declared or _is_users(variable.name, code)
    }
    binary = Binary.of(unit, output.ptx, module, output.symbols, state, parse.files(unit), output.cubin)
    binary.keep_file("device.cu", code.texts[unit.path])
    binary.keep_file("module.ptx", output.ptx)
    binary.keep_file("module.cubin", output.cubin)
    return replace(binary, warnings=output.warnings)


def _is_users(symbol: str, code: DeviceCode) -> bool:
    """Whether a symbol is that of a static variable in one of the user's functions, or of a variable template's."""
    is_in_library = any(f"{len(library)}{library}" in symbol for library in ("cuda", "thrust", "cub"))
    is_local = symbol.startswith("_ZZ")
    return (is_local or not is_in_library) and any(f"{len(name)}{name}" in symbol for name in code.variable_names)
