"""What a trace asks the CPU device to watch in one run of a launch, and what the device then knows."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

LOG_BYTES = 64 << 20
"""The most that one run records."""


class Happening(enum.IntEnum):
    """The kinds of record, which cpu/runtime/tracer.h explains."""

    ACCESS = 0
    SEGMENT = enum.auto()
    CHOICE = enum.auto()
    EXCHANGE = enum.auto()
    LINE = enum.auto()
    VARIABLE = enum.auto()
    ENTER = enum.auto()
    LEAVE = enum.auto()
    BARRIER = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Watch:
    """Either the accesses to some addresses, or all that some warps do. With neither, the launch does not run."""

    block: int | None = None
    """The only block to watch. The run ends with it."""
    addresses: range = range(0)
    verb: Literal["read", "write"] = "write"
    unit: int = 0
    """If it is not 0, the accesses are counted for each unit of so many bytes, and not recorded."""
    warps: int = 0
    """A bit for each warp of the block of which all is recorded."""
    steps: bool = False
    """Whether to record those warps' lines and variables, and not how values pass through their registers."""


class Place(NamedTuple):
    """An allocation that the launch can reach."""

    start: int
    size: int
    name: str
    symbol: str
    """The symbol, if it is a variable."""


class Move(NamedTuple):
    """How one instruction passes values on. An input is a register's name, or None for a constant."""

    kind: Literal[
        "compute", "copy", "choose", "shuffle", "mix", "access", "pass", "take", "spill", "call", "enter", "leave"
    ]
    """`mix` computes from all lanes. `pass` and `take` store to and load from the argument that `argument` names."""
    outputs: tuple[str, ...] = ()
    inputs: tuple[str | None, ...] = ()
    argument: tuple[str, int, int] = ("", 0, 0)
    """The name of a call's argument or result, an offset in it, and the size of each value."""


@dataclass(frozen=True)
class Log:
    places: Sequence[Place]
    """The job's buffers first, in their order."""
    lines: Sequence[tuple[str, int]] = ()
    """The name of the source and the line of each site."""
    segments: Sequence[Sequence[Move]] = ()
    records: bytes = b""
    payload: bytes = b""
    is_cut: bool = False
    counts: bytes = b""
    last_threads: bytes = b""
    contents: bytes = b""
    """The bytes at the counted addresses after the run, if they are in global memory."""
