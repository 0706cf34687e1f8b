"""Reads SASS, the machine code of NVIDIA's GPUs, from the listing that `nvdisasm` makes of a cubin."""

import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.system import exits, memory_files
from workbench.toolchain import headers

OLDEST = 75
"""The oldest compute capability that the disassembler reads."""

_ITEM = re.compile(
    r"""^(?P<label>[.$\w]+):$
      | nv_debug_ptx_txt",\ line\ (?P<line>\d+)
      | \*/\s+(?P<guard>@\S+\s+)?(?P<name>[A-Z][\w.]*)(?P<operands>[^;\n]*);[^\n]*\n\s*/\*\ (?P<high>0x\w+)""",
    re.MULTILINE | re.VERBOSE,
)
_TARGET = re.compile(r"`\((.*?)\)")
_ENDS_A_BLOCK = ("BRA", "BRX", "EXIT", "RET", "CALL")
_ROUTINE = "$__internal"  # the assembler's own code for a division or a root
_FOR_RARE_OPERANDS = re.compile("path|full")
_NO_SCOREBOARD = 7


class Instruction(NamedTuple):
    opcode: str
    modifiers: tuple[str, ...]
    line: int
    """The line of PTX that it was made from."""
    is_predicated: bool
    stall: int
    """The cycles before its warp may issue the next instruction."""
    scoreboard: int | None
    """The scoreboard that it holds until its result has arrived, if its latency is not fixed."""
    awaited: int
    """The scoreboards that it waits for, as bits."""
    target: str


class BasicBlock(NamedTuple):
    instructions: tuple[Instruction, ...]
    depth: int
    """The number of loops around it."""


def disassemble(cubin: bytes) -> dict[str, tuple[BasicBlock, ...]]:
    """The code of each kernel, by symbol, from a cubin that has line information. Raises WorkbenchError."""
    if not (program := headers.installed("nvidia/cu13/bin/nvdisasm")):
        raise WorkbenchError("`nvdisasm` is not installed; `pip install nvidia-cuda-nvdisasm` adds it")
    options = ["--print-code", "--print-line-info-ptx", "--print-instruction-encoding", "--no-dataflow"]
    with open(memory_files.create("cubin"), "wb", buffering=0) as file:
        file.write(cubin)
        done = subprocess.run([program, *options, "/dev/stdin"], stdin=file, capture_output=True, text=True)
    exits.raise_if_killed("`nvdisasm`", done.returncode)
    if done.returncode:
        raise WorkbenchError(f"`nvdisasm` failed: {done.stderr.strip()}")
    sections = re.split(r"(?m)^\s*\.section\s+\.text\.([^,\s]+)", done.stdout)[1:]
    return {symbol: _blocks(text) for symbol, text in zip(sections[::2], sections[1::2], strict=True)}


def _items(text: str) -> Iterator[str | Instruction]:
    """Yields labels and instructions. The scheduling fields are bits 105 to 121 of an instruction's 128."""
    line = 0
    for found in _ITEM.finditer(text):
        if found["line"]:
            line = int(found["line"])
        elif found["label"]:
            yield found["label"]
        elif found["name"] != "NOP":
            opcode, *modifiers = found["name"].split(".")
            control, target = int(found["high"], 16) >> 41, _TARGET.search(found["operands"])
            yield Instruction(
                opcode=opcode,
                modifiers=tuple(modifiers),
                line=line,
                is_predicated=bool(found["guard"]),
                stall=control & 15,
                scoreboard=None if control >> 5 & 7 == _NO_SCOREBOARD else control >> 5 & 7,
                awaited=control >> 11 & 63,
                target=target[1] if target else "",
            )


def _blocks(text: str) -> tuple[BasicBlock, ...]:
    """A kernel's blocks, with the assembler's routines inlined, and without its paths for rare operands."""
    blocks: list[list[Instruction]] = [[]]
    routines: dict[str, list[Instruction]] = {}
    starts: dict[str, int] = {}
    loops: dict[int, int] = {}  # the last block of each, by its first
    routine = None
    for item in _items(text):
        if isinstance(item, str):
            if not item.startswith(".L"):
                routine = routines.setdefault(item, []) if item.startswith(_ROUTINE) else None
            starts[item] = len(blocks)
            blocks.append([])
        elif routine is not None:
            routine.append(item)
        elif item.opcode != "BRA" or blocks[-1] or starts.get(item.target) != len(blocks) - 1:  # not the final trap
            blocks[-1].append(item)
            if item.opcode == "BRA" and item.target in starts:
                loops[starts[item.target]] = len(blocks) - 1
            if item.opcode in _ENDS_A_BLOCK:
                blocks.append([])
    found = []
    for number, block in enumerate(blocks):
        if block and not (block[-1].target in routines and _FOR_RARE_OPERANDS.search(block[-1].target)):
            inlined = (each._replace(line=block[-1].line) for each in routines.get(block[-1].target, ()))
            found.append(BasicBlock((*block, *inlined), sum(first <= number <= last for first, last in loops.items())))
    return tuple(found)
