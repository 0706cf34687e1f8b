"""What the CPU device says of itself: its target's limits, with a multiprocessor for each core."""

from workbench.core.targets import KIB, Target
from workbench.devices import occupancy
from workbench.system import cores

REGISTERS = 32
"""The registers that each thread is said to use. The CPU device has no count, and this many never limit occupancy."""

_PRESENT = (
    *("GpuOverlap", "AsyncEngineCount", "ConcurrentKernels", "CanMapHostMemory", "UnifiedAddressing", "ManagedMemory"),
    *("ConcurrentManagedAccess", "CooperativeLaunch", "HostRegisterSupported", "MemoryPoolsSupported"),
    "StreamPrioritiesSupported",
)


def of(target: Target) -> dict[str, int]:
    """A target's device attributes, by what follows `cudaDevAttr` in their names. All others are 0."""
    multiprocessor = target.multiprocessor
    return {
        **dict.fromkeys(_PRESENT, 1),
        **{f"MaxBlockDim{axis}": size for axis, size in zip("XYZ", target.block, strict=True)},
        **{f"MaxGridDim{axis}": size for axis, size in zip("XYZ", target.grid, strict=True)},
        "ComputeCapabilityMajor": target.version // 10,
        "ComputeCapabilityMinor": target.version % 10,
        "WarpSize": 32,
        "MaxThreadsPerBlock": target.block_threads,
        "MaxSharedMemoryPerBlock": target.static_shared_bytes,
        "MaxSharedMemoryPerBlockOptin": target.shared_bytes,
        "ReservedSharedMemoryPerBlock": occupancy.reserved_shared(target),
        "MaxRegistersPerBlock": occupancy.REGISTERS,
        "MultiProcessorCount": cores.available(),
        "MaxThreadsPerMultiProcessor": 32 * multiprocessor.warps,
        "MaxBlocksPerMultiprocessor": multiprocessor.blocks,
        "MaxSharedMemoryPerMultiprocessor": multiprocessor.shared_bytes,
        "MaxRegistersPerMultiprocessor": occupancy.REGISTERS,
        "TotalConstantMemory": 64 * KIB,
        "MaxPitch": 2**31 - 1,
        "TextureAlignment": 512,
        "TexturePitchAlignment": 32,
        "MaxPersistingL2CacheSize": 768 * KIB if target.version >= 80 else 0,
        "MaxAccessPolicyWindowSize": 128 * 1024 * KIB if target.version >= 80 else 0,
        "ClockRate": 1_000_000,  # in kHz: a kernel's `clock()` counts nanoseconds
        # Programs divide by these, so they are plausible and not 0.
        "MemoryClockRate": 1_000_000,
        "GlobalMemoryBusWidth": 128,
        "L2CacheSize": 1024 * KIB,
    }


def resident_blocks(target: Target, threads: int, shared_bytes: int) -> int:
    """How many blocks one multiprocessor holds at a time."""
    return min(occupancy.limits(target, threads, REGISTERS, shared_bytes).values()) if threads > 0 else 0
