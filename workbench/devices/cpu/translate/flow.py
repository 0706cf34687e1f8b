"""A function's basic blocks, in the order in which a warp runs them.

Each block has a mask of pending lanes, and the earliest block that has any runs next. Any order gives
each lane its right result; this one also brings lanes back together as soon as their paths join:

- A block comes after all that can lead to it. Each loop gets a *latch*, an empty block that takes its
  back edges, so that an iteration ends for all lanes before the next begins, and a loop before what follows.
- A loop that polls memory is the exception. Its latch comes as late as it can, so that a lane which has
  won a lock gets to release it while the others wait; but before any barrier, which needs them all.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from workbench import ptx
from workbench.devices.cpu.translate import instructions
from workbench.devices.cpu.translate.steps import JUMP, FunctionContext, Step, Undefined, Unsupported


class Line(NamedTuple):
    instruction: ptx.Instruction
    step: Step

    @property
    def reads(self) -> list[ptx.Operand]:
        access = self.step.access
        return [i.operand for i in self.step.inputs] + ([access.address.base] if access else [])

    @property
    def writes(self) -> list[str]:
        return [o.operand.name for o in self.step.outputs if isinstance(o.operand, ptx.Register)]


@dataclass(eq=False)
class BasicBlock:
    lines: list[Line] = field(default_factory=list)
    condition: ptx.Register | None = None
    successors: list["BasicBlock"] = field(default_factory=list)
    """The blocks that follow: none, one, or with a condition the block where it holds and the block where it does not.
    """
    position: int = 0
    depth: int = 0
    """The number of loops around it."""
    is_latch: bool = False
    is_polling: bool = False
    """Whether it is in a loop that waits for another thread's store."""
    branch: ptx.Instruction | None = None
    """The instruction that has the condition."""


class Refusal(Exception):
    def __init__(self, instruction: ptx.Instruction, feature: str, is_undefined: bool = False) -> None:
        """If it `is_undefined`, the feature is a symbol."""
        self.instruction, self.feature, self.is_undefined = instruction, feature, is_undefined


def readers_of(lines: Iterable[Line]) -> defaultdict[str, list[Line]]:
    """The lines that read each register, as an input or in an address."""
    readers: defaultdict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for operand in line.reads:
            if isinstance(operand, ptx.Register):
                readers[operand.name].append(line)
    return readers


def blocks_of(context: FunctionContext) -> list[BasicBlock]:
    """The blocks that can be reached, in order. The first is the entry."""
    entry = _split(context)
    blocks, back_edges = _search(entry)
    before: dict[BasicBlock, list[BasicBlock]] = {block: [] for block in blocks}  # what must wait for each
    late: set[BasicBlock] = set()
    loops = _close_loops(blocks, back_edges)
    for latch, body in loops.items():
        before[latch] = []
        if _polls(body):
            poll = next(
                line.instruction for block in blocks if block in body for line in block.lines if line.step.polls
            )
            latch.lines.append(Line(replace(poll, name="pause", operands=()), Step(effect="pause(w, m, $site);")))
            for block in body:
                block.is_polling = True
            if not any(line.step.meets for block in body for line in block.lines):
                late.add(latch)
                before[latch] = [
                    outer for outer, others in loops.items() if outer is not latch and latch.successors[0] in others
                ]
                continue
        before[latch] = [after for block in body for after in block.successors if after not in body]
    for block in blocks:
        before[block] += block.successors
    return _ordered(before, late)


def _split(context: FunctionContext) -> BasicBlock:
    labelled: dict[str, BasicBlock] = {}
    entry = current = BasicBlock()

    def follow(block: BasicBlock) -> BasicBlock:
        current.successors.append(block)
        return block

    for statement in _without_jump_tables(context.function):
        if isinstance(statement, ptx.Label):
            current = follow(labelled.setdefault(statement.name, BasicBlock()))
            continue
        rest = None
        if statement.guard:  # the instruction gets a block of its own, which the other lanes go round
            current.condition, current.branch, taken, rest = statement.guard, statement, BasicBlock(), BasicBlock()
            if statement.opcode == "bra":
                taken = labelled.setdefault(_target(statement), BasicBlock())
            current.successors += [taken, rest]
            current = rest if statement.opcode == "bra" else taken
            if statement.opcode == "bra":
                continue
        if statement.opcode == "bra":
            follow(labelled.setdefault(_target(statement), BasicBlock()))
            current = BasicBlock()
        elif statement.opcode == "ret" or (statement.opcode == "exit" and context.function.is_kernel):
            current = BasicBlock()
        else:
            line = _lowered(statement, context)
            if line.step.meets and current.lines:
                current = follow(BasicBlock())
            current.lines.append(line)
        if rest:
            current = follow(rest)
    return entry


def _lowered(instruction: ptx.Instruction, context: FunctionContext) -> Line:
    try:
        return Line(instruction, instructions.lower(instruction, context))
    except Unsupported as reason:
        raise Refusal(instruction, str(reason), isinstance(reason, Undefined)) from None


def _target(branch: ptx.Instruction) -> str:
    if len(branch.operands) != 1 or not isinstance(branch.operands[0], ptx.Symbol):
        raise Refusal(branch, "")
    return branch.operands[0].name


def _without_jump_tables(function: ptx.Function) -> Iterator[ptx.Instruction | ptx.Label]:
    """Yields the body with each jump table as a chain of branches, and without the labels of debug information."""
    tables = function.jump_tables
    targets = {*function.symbols, *(label for labels in tables.values() for label in labels)}
    for statement in function.body or ():
        if isinstance(statement, ptx.Label):
            if statement.name in targets:
                yield statement
        elif statement.opcode == "brx" and not statement.guard:
            index, table = statement.operands
            assert isinstance(table, ptx.Symbol)
            for value, label in enumerate(tables[table.name]):
                yield replace(statement, name="setp.eq.u32", operands=(JUMP, index, ptx.Number(value)))
                yield replace(statement, name="bra", operands=(ptx.Symbol(label),), guard=JUMP)
            yield replace(statement, name="trap", operands=())
            yield replace(statement, name="ret", operands=())
        else:
            yield statement


def _search(entry: BasicBlock) -> tuple[list[BasicBlock], list[tuple[BasicBlock, BasicBlock]]]:
    """The reachable blocks in reverse postorder, and the edges that go back."""
    finished: list[BasicBlock] = []
    back_edges, seen, path = [], {entry}, {entry}
    stack = [(entry, iter(entry.successors))]
    while stack:
        block, successors = stack[-1]
        successor = next(successors, None)
        if successor is None:
            finished.append(stack.pop()[0])
            path.remove(block)
        elif successor in path:
            back_edges.append((block, successor))
        elif successor not in seen:
            seen.add(successor)
            path.add(successor)
            stack.append((successor, iter(successor.successors)))
    finished.reverse()
    for position, block in enumerate(finished):
        block.position = position
    return finished, back_edges


def _close_loops(
    blocks: list[BasicBlock], back_edges: list[tuple[BasicBlock, BasicBlock]]
) -> dict[BasicBlock, set[BasicBlock]]:
    """Gives each loop its latch. Returns the blocks of each loop, the latch among them, by latch."""
    latches: dict[BasicBlock, BasicBlock] = {}
    for tail, header in back_edges:
        latch = latches.setdefault(header, BasicBlock(successors=[header], is_latch=True))
        latch.position = max(latch.position, tail.position)
        tail.successors = [latch if successor is header else successor for successor in tail.successors]
    predecessors: dict[BasicBlock, list[BasicBlock]] = {block: [] for block in (*blocks, *latches.values())}
    for block in predecessors:
        for successor in block.successors:
            predecessors[successor].append(block)
    loops = {}
    for header, latch in latches.items():
        body, stack = {header, latch}, [latch]
        while stack:
            found = {b for b in predecessors[stack.pop()] if b.position >= header.position} - body
            body |= found
            stack += found
        loops[latch] = body
        for block in body:
            block.depth += 1
    return loops


def _polls(body: set[BasicBlock]) -> bool:
    """Whether one of the loop's branches depends on a load that another thread's store can change."""
    lines = [line for block in body for line in block.lines]
    tainted = {name for line in lines if line.step.polls for name in line.writes}
    known = 0
    while len(tainted) > known:
        known = len(tainted)
        for line in lines:
            if any(isinstance(operand, ptx.Register) and operand.name in tainted for operand in line.reads):
                tainted.update(line.writes)
    return any(block.condition and block.condition.name in tainted for block in body)


def _ordered(before: dict[BasicBlock, list[BasicBlock]], late: set[BasicBlock]) -> list[BasicBlock]:
    waiting_for = dict.fromkeys(before, 0)
    for followers in before.values():
        for follower in followers:
            waiting_for[follower] += 1
    serial = {block: number for number, block in enumerate(before)}

    def urgency(block: BasicBlock) -> tuple[int, int, int, BasicBlock]:
        # A path that leaves the kernel goes before a barrier, which on a GPU waits for it to have left.
        meets = bool(block.lines) and block.lines[0].step.meets
        return 2 if meets else 1 if block in late else 0, block.position, serial[block], block

    order: list[BasicBlock] = []
    ready = [urgency(next(iter(before)))]
    while waiting_for:
        # Only a loop with two entries can leave nothing ready.
        block = heapq.heappop(ready)[-1] if ready else min(waiting_for, key=lambda block: urgency(block)[1:3])
        del waiting_for[block]
        order.append(block)
        for follower in before[block]:
            if follower in waiting_for:
                waiting_for[follower] -= 1
                if not waiting_for[follower]:
                    heapq.heappush(ready, urgency(follower))
    for position, block in enumerate(order):
        block.position = position
    return order
