"""Which registers differ between lanes, and where lanes may be waiting while a block runs.

The second is the block's *frontier*. It answers the question on which all else depends: may a write in
this block overwrite the other lanes too? It may unless the register is live where some of them wait. A
register that is only written that way, from uniform values, is uniform and is kept as a scalar.

Sets of registers and of blocks are integers, a bit for each.
"""

from collections.abc import Container, Iterable, Iterator

from workbench import ptx
from workbench.devices.cpu.translate.flow import BasicBlock, Line
from workbench.devices.cpu.translate.instructions import SPECIAL_REGISTERS


def members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


class Divergence:
    def __init__(self, blocks: list[BasicBlock], registers: Iterable[str], agreed: Container[str] = ()) -> None:
        """`agreed` names those of the lanes' special registers that are the same in all lanes that run together."""
        self._blocks = blocks
        self._special = {name for name, (_, varies) in SPECIAL_REGISTERS.items() if varies and name not in agreed}
        self._bit = {name: 1 << index for index, name in enumerate(registers)}
        self._flows = [[self._flow(line) for line in block.lines] for block in blocks]
        self._live = self._liveness()
        self._varying = 0
        self.frontiers = [0] * len(blocks)
        self._protected = [0] * len(blocks)
        self._spread_variation()
        while self._spread_frontiers():
            self._spread_variation()
        self._crossing = 0
        for live in self._live:
            self._crossing |= live

    def varies(self, operand: ptx.Operand) -> bool:
        if isinstance(operand, ptx.Register):
            return bool(self._varying & self._bit[operand.name])
        return isinstance(operand, ptx.Symbol) and operand.name in self._special

    def is_wide(self, line: Line) -> bool:
        return line.step.warp_wide or any(map(self.varies, line.reads))

    def must_blend(self, register: str, block: BasicBlock) -> bool:
        """Whether a write must leave the inactive lanes alone."""
        return bool(self._protected[block.position] & self._bit[register])

    def crosses_blocks(self, register: str) -> bool:
        return bool(self._crossing & self._bit[register])

    def outcomes(self, block: BasicBlock) -> list[list[BasicBlock]]:
        """The sets of successors that the block's lanes may be spread over."""
        if block.condition and not self.varies(block.condition):
            return [[successor] for successor in block.successors]
        return [block.successors]

    def candidates(self, block: BasicBlock, successors: list[BasicBlock]) -> int:
        """The blocks that may run next: none after the last successor, since some successor has lanes."""
        if not successors:
            return self.frontiers[block.position]
        last = max(successor.position for successor in successors)
        return self._pending(block, successors) & ((2 << last) - 1)

    def _pending(self, block: BasicBlock, successors: list[BasicBlock]) -> int:
        return self.frontiers[block.position] | sum({1 << successor.position for successor in successors})

    def _flow(self, line: Line) -> tuple[int, int, bool]:
        """The registers that a line reads and writes, and whether its results vary whatever those hold."""
        reads = sum({self._bit[operand.name] for operand in line.reads if isinstance(operand, ptx.Register)})
        special = any(self.varies(operand) for operand in line.reads if isinstance(operand, ptx.Symbol))
        return reads, sum({self._bit[name] for name in line.writes}), line.step.warp_wide or special

    def _liveness(self) -> list[int]:
        """The registers that are live where each block begins."""
        live, written = [], []
        for block, flows in zip(self._blocks, self._flows, strict=True):
            needed, killed = self._bit[block.condition.name] if block.condition else 0, 0
            for reads, writes, _ in reversed(flows):
                needed, killed = needed & ~writes | reads, killed | writes
            live.append(needed)
            written.append(killed)
        previous: list[int] = []
        while live != previous:
            previous = live.copy()
            for block in reversed(self._blocks):
                for successor in block.successors:
                    live[block.position] |= live[successor.position] & ~written[block.position]
        return live

    def _spread_variation(self) -> None:
        previous = -1
        while self._varying != previous:
            previous = self._varying
            for flows, protected in zip(self._flows, self._protected, strict=True):
                for reads, writes, always in flows:
                    self._varying |= writes if always or reads & self._varying else writes & protected

    def _spread_frontiers(self) -> bool:
        """Returns whether any frontier grew."""
        initial = self.frontiers.copy()
        previous: list[int] = []
        while self.frontiers != previous:
            previous = self.frontiers.copy()
            for block in self._blocks:
                for successors in self.outcomes(block):
                    pending = self._pending(block, successors)
                    for following in members(self.candidates(block, successors)):
                        self.frontiers[following] |= pending & ~((2 << following) - 1)
        for position, frontier in enumerate(self.frontiers):
            for waiting in members(frontier & ~initial[position]):
                self._protected[position] |= self._live[waiting]
        return self.frontiers != initial
