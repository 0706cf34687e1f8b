"""Tells from what becomes of a value whether its access is meant to meet other threads' stores.

The race checker goes by the flags that this leaves on each access.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.translate.flow import BasicBlock, Line, readers_of


def mark(blocks: list[BasicBlock]) -> None:
    lines = [line for block in blocks for line in block.lines]
    readers = readers_of(lines)
    guesses = _guesses(lines)

    def flags(line: Line, given: AccessFlags) -> AccessFlags:
        if line.step.polls and given & AccessFlags.WRITES:
            return given | AccessFlags.IS_TICKET if _is_ticket(list(_dependents(line, readers))) else given
        if (line.step.polls and line in polled) or not guesses.isdisjoint(line.writes):
            return given & ~AccessFlags.VOLATILE | AccessFlags.ATOMIC
        if line.step.polls and not any(_may_decide(each) for each, _ in _dependents(line, readers)):
            return given & ~AccessFlags.VOLATILE  # a value that is only passed on must be the final one
        return given

    polled = [line for block in blocks if block.is_polling for line in block.lines if line.step.polls]
    _change_flags(blocks, flags)


def _change_flags(blocks: Iterable[BasicBlock], flags: Callable[[Line, AccessFlags], AccessFlags]) -> None:
    for block in blocks:
        for index, line in enumerate(block.lines):
            if (access := line.step.access) and (changed := flags(line, access.flags)) != access.flags:
                block.lines[index] = Line(line.instruction, replace(line.step, access=access._replace(flags=changed)))


def _dependents(source: Line, readers: dict[str, list[Line]]) -> Iterator[tuple[Line, bool]]:
    """Yields the lines that a line's results reach through registers, and whether they do so as an address."""
    names, seen = list(source.writes), set(source.writes)
    for name in names:
        for line in readers.get(name, ()):
            is_address = line.step.access is not None and line.step.access.address.base == ptx.Register(name)
            yield line, is_address
            if not line.step.access:
                names += set(line.writes) - seen
                seen.update(line.writes)


def _may_decide(line: Line) -> bool:
    """Whether a line compares a value, or puts it where later code of the block may."""
    if line.instruction.opcode == "st":
        return "global" not in line.instruction.modifiers
    return line.instruction.opcode in ("setp", "set", "atom", "red")


def _is_ticket(dependents: list[tuple[Line, bool]]) -> bool:
    """Whether an atomic's result may tell its thread that it came last. A place in a queue does not."""
    deciding = [line for line, is_address in dependents if not is_address and _may_decide(line)]
    if any(is_address for _, is_address in dependents):
        return any(line.instruction.opcode == "st" or {"eq", "ne"} & {*line.instruction.modifiers} for line in deciding)
    return bool(deciding)


def _guesses(lines: list[Line]) -> set[str]:
    """The registers whose value a compare-and-swap checks, so that reading a stale one does no harm."""
    wanted = [line.step.inputs[0].operand for line in lines if "cas" in line.instruction.modifiers]
    copies = [line for line in lines if line.instruction.opcode in ("mov", "cvt")] if wanted else []
    names: set[str] = set()
    for operand in wanted:
        if isinstance(operand, ptx.Register) and operand.name not in names:
            names.add(operand.name)
            wanted += (source for line in copies if operand.name in line.writes for source in line.reads)
    return names
