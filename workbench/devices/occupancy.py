"""How many blocks a multiprocessor of an NVIDIA GPU holds at a time."""

from workbench import ptx
from workbench.core.targets import KIB, Target

REGISTERS = 65536


def reserved_shared(target: Target) -> int:
    """The bytes of shared memory that the driver reserves for each block."""
    return KIB if target.version >= 80 else 0


def limits(target: Target, threads: int, registers: int, shared_bytes: int) -> dict[str, int]:
    """The blocks that each resource has room for. The first ones are those that a kernel can do nothing about."""
    multiprocessor, warps = target.multiprocessor, -(-threads // 32)
    by_warps = multiprocessor.warps // warps if threads <= target.block_threads else 0
    room = {"warps": by_warps, "blocks": multiprocessor.blocks}
    if of_a_warp := ptx.align(32 * registers, 256):

        def by_registers(partitions: int) -> int:  # each partition has its own register file, for whole warps
            return REGISTERS // partitions // of_a_warp * partitions // warps

        # A P100 has two, but refuses what the other GPUs of its generation could not run.
        room["registers"] = by_registers(4) and by_registers(2 if target.version == 60 else 4)
    if allocated := ptx.align(shared_bytes + reserved_shared(target), 128 if target.version >= 80 else 256):
        room["shared memory"] = multiprocessor.shared_bytes // allocated if shared_bytes <= target.shared_bytes else 0
    return room
