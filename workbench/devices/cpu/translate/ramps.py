"""Finds the registers that are *ramps*: along each row of a warp they rise by a constant stride, which may be 0.

A row is the lanes with one `threadIdx.y` and `z`, or 8, 16 or 32 of them. A ramp is kept as each row's first value, and
an instruction's own expression on those gives the result's.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from workbench import ptx
from workbench.devices.cpu.translate.divergence import Divergence
from workbench.devices.cpu.translate.flow import BasicBlock, Line
from workbench.devices.cpu.translate.steps import Input

_NARROWEST_ROW = 8
_STEEPEST = 1 << 24  # so that a row of 32-bit values wraps around at most once
_INTEGERS = ("b32", "u32", "s32", "b64", "u64", "s64")


def rows_of(block: tuple[int, int, int]) -> int:
    """The number of rows in each warp of a block; 0 if they are too short to be of use."""
    width = math.gcd(block[0], 32)
    return 32 // width if width >= _NARROWEST_ROW else 0


def same_in_warp(rows: int) -> tuple[str, ...]:
    """The lanes' special registers on which a warp of so many rows agrees."""
    return ("%tid.y", "%tid.z") if rows == 1 else ()


class Ramp(NamedTuple):
    stride: int = 0
    jump: int = 0
    """What is added in the lanes where a 32-bit value had wrapped around before it was widened. A mask names those."""
    is_aligned: bool = False
    """Whether each row's first value is a multiple of the row's width."""

    @property
    def is_flat(self) -> bool:
        return not (self.stride or self.jump)

    def times(self, factor: int) -> "Ramp":
        return Ramp(self.stride * factor, self.jump * factor, self.is_aligned)


_COUNTING = Ramp(1, is_aligned=True)
_SPECIAL = {"%tid.x": _COUNTING, "%laneid": _COUNTING, "%tid.y": Ramp(), "%tid.z": Ramp(), "%ntid.x": Ramp(0, 0, True)}


class Ramps:
    def __init__(self, blocks: list[BasicBlock], lanes: Divergence, registers: Mapping[str, str], rows: int) -> None:
        self.rows, self._lanes, self._registers = rows, lanes, registers
        self._width = 32 // (rows or 1)
        self._known: dict[str, Ramp | None] = {}
        """None for a register that is no ramp. One that is missing may yet turn out to be any."""
        if not rows:
            return
        lines = [(line, block) for block in blocks for line in block.lines if line.writes]
        self._spread(lines)
        self._known = {name: self._fallback(name) for name in registers} | self._known
        self._spread(lines)

    def of(self, operand: ptx.Operand) -> Ramp | None:
        """The ramp of an operand that differs between lanes, if it is one."""
        return self._value(operand) if self.rows and self._lanes.varies(operand) else None

    def of_address(self, base: ptx.Operand) -> Ramp | None:
        """The same for the base of an address. One of 32 bits would first have to be widened."""
        return self.of(base) if isinstance(base, ptx.Register) and ptx.BITS[self._registers[base.name]] == 64 else None

    def widened(self, line: Line) -> Input | None:
        """The input that a line widens from 32 bits, if it may wrap around within a row."""
        words = line.instruction.name.split(".")
        if not self.rows or (words[0] != "cvt" and "wide" not in words):
            return None
        narrow = (each for each in line.step.inputs if ptx.BITS[each.type] < ptx.BITS[line.step.outputs[0].type])
        return next((each for each in narrow if (ramp := self._read(each)) and _wide(ramp).jump), None)

    def _spread(self, lines: list[tuple[Line, BasicBlock]]) -> None:
        previous = None
        while self._known != previous:
            previous = self._known.copy()
            for line, block in lines:
                if all(each.name in self._known for each in line.reads if isinstance(each, ptx.Register)):
                    self._learn(line, block)

    def _learn(self, line: Line, block: BasicBlock) -> None:
        result = self._result(line)
        for name in line.writes:
            found = None if self._lanes.must_blend(name, block) else result
            self._known[name] = _common(found, self._known.get(name, found)) or self._fallback(name)

    def _fallback(self, register: str) -> Ramp | None:
        return None if self._lanes.varies(ptx.Register(register)) else Ramp()

    def _value(self, operand: ptx.Operand) -> Ramp | None:
        if isinstance(operand, ptx.Register):
            return self._known[operand.name]
        if isinstance(operand, ptx.Number):
            return Ramp(is_aligned=operand.value % self._width == 0)
        special = _SPECIAL.get(operand.name) if isinstance(operand, ptx.Symbol) else None
        return special or (None if self._lanes.varies(operand) else Ramp())

    def _read(self, value: Input) -> Ramp | None:
        ramp = self._value(value.operand)
        if not ramp or not self._lanes.varies(value.operand):
            return ramp
        own = self._registers[value.operand.name] if isinstance(value.operand, ptx.Register) else "u32"
        return _fitted(ramp, value.type) if value.type in _INTEGERS and ptx.BITS[value.type] <= ptx.BITS[own] else None

    def _result(self, line: Line) -> Ramp | None:
        step = line.step
        if step.effect or step.warp_wide or len(step.outputs) != 1 or step.outputs[0].type not in _INTEGERS:
            return None
        inputs, type = [ramp for ramp in map(self._read, step.inputs) if ramp], step.outputs[0].type
        if len(inputs) < len(step.inputs) or ptx.BITS[self._registers[line.writes[0]]] != ptx.BITS[type]:
            return None
        found = self._computed(line, inputs) or (Ramp() if all(each.is_flat for each in inputs) else None)
        return found and _fitted(found, type)

    def _computed(self, line: Line, inputs: list[Ramp]) -> Ramp | None:
        numbers = [_number(each) for each in line.step.inputs]
        words = [word for word in line.instruction.name.split(".") if word not in ptx.BITS]
        if "wide" in words or (words == ["cvt"] and ptx.BITS[line.step.inputs[0].type] < 64):
            inputs = [*map(_wide, inputs[:2]), *inputs[2:]]
        match words, inputs, numbers:
            case ["mov" | "cvt"] | ["cvta", *_], [value], _:
                return value
            case ["add"], [a, b], _:
                return _sum(a, b)
            case ["sub"], [a, b], _:
                return _sum(a, b.times(-1))
            case ["neg" | "not"], [value], _:
                return value.times(-1)._replace(is_aligned=False)
            case ["mul" | "mad", "lo" | "wide"], [a, b, *rest], [x, y, *_]:
                product = self._product(a, b, y) or self._product(b, a, x)
                return _sum(product, *rest) if product and rest else product
            case ["shl"], [value, _], [_, int(shift)] if 0 <= shift < 32:
                return self._product(value, Ramp(is_aligned=1 << shift >= self._width), 1 << shift)
            case ["shr"], [value, _], [_, int(shift)] if value == _COUNTING and 1 << shift % 64 >= self._width:
                return Ramp()
            case ["and"], [value, _], [_, int(mask)] if value == _COUNTING:
                return {0: Ramp(is_aligned=True), self._width - 1: value}.get(mask % self._width)
            case ["or" | "xor"], [a, b], _ if {a, b} == {_COUNTING, Ramp(is_aligned=True)}:
                return _COUNTING
            case ["or" | "xor"], [value, _], [_, int(bits)] if 0 <= bits < value.stride & -value.stride:
                return value._replace(is_aligned=False)  # the bits that change are the same all along the row
        return None

    def _product(self, value: Ramp, factor: Ramp, number: int | None) -> Ramp | None:
        if not factor.is_flat or (number is None and not value.is_flat):
            return None
        return value.times(number or 0)._replace(is_aligned=value.is_aligned or factor.is_aligned)


def _number(value: Input) -> int | None:
    """A constant as its instruction reads it."""
    if not isinstance(value.operand, ptx.Number) or value.type not in _INTEGERS:
        return None
    bits = ptx.bits_of(value.operand, value.type)
    return _signed(bits, value.type) if value.type[0] == "s" else bits


def _signed(number: int, type: str) -> int:
    half = 1 << ptx.BITS[type] - 1
    return (number + half) % (2 * half) - half


def _fitted(ramp: Ramp, type: str) -> Ramp | None:
    stride = _signed(ramp.stride, type)
    return Ramp(stride, _signed(ramp.jump, type), ramp.is_aligned) if abs(stride) <= _STEEPEST else None


def _wide(ramp: Ramp) -> Ramp:
    if ramp.is_flat or ramp == _COUNTING:
        return ramp
    return ramp._replace(jump=-(1 << 32) if ramp.stride > 0 else 1 << 32)


def _sum(a: Ramp, b: Ramp) -> Ramp | None:
    return None if a.jump and b.jump else Ramp(a.stride + b.stride, a.jump + b.jump, a.is_aligned and b.is_aligned)


def _common(a: Ramp | None, b: Ramp | None) -> Ramp | None:
    if not (a and b) or a.stride != b.stride or (a.jump and b.jump and a.jump != b.jump):
        return None
    return Ramp(a.stride, a.jump or b.jump, a.is_aligned and b.is_aligned)
