"""A function's registers as C++ variables, each with one lane, with one for each row of a warp, or with all 32."""

from workbench import ptx
from workbench.devices.cpu.translate.divergence import Divergence
from workbench.devices.cpu.translate.flow import Line
from workbench.devices.cpu.translate.instructions import SPECIAL_REGISTERS
from workbench.devices.cpu.translate.ramps import Ramps
from workbench.devices.cpu.translate.steps import FunctionContext, Output, cxx_type


class Registers:
    def __init__(self, context: FunctionContext, lanes: Divergence, ramps: Ramps) -> None:
        self._context, self._lanes, self._ramps = context, lanes, ramps
        self.names = {name: f"r{index}" for index, name in enumerate(context.registers)}

    def count(self, operand: ptx.Operand) -> int:
        """The number of lanes in which an operand is kept."""
        return self._ramps.rows if self._ramps.of(operand) else 32 if self._lanes.varies(operand) else 1

    def count_for(self, line: Line) -> int:
        """The number of lanes in which a line is computed."""
        if not self._lanes.is_wide(line):
            return 1
        return self.count(ptx.Register(line.writes[0])) if len(line.writes) == 1 else 32

    def type(self, register: str) -> str:
        type = self._context.registers[register]
        return "Mask" if type == "pred" else f"Lanes<u{ptx.BITS[type]}, {self.count(ptx.Register(register))}>"

    def wrapped(self, operand: ptx.Operand) -> str | None:
        """The variable with the mask of the lanes after a ramp's jump, if it has one."""
        ramp = self._ramps.of(operand)
        return (
            f"{self.names[operand.name]}_wrapped" if ramp and ramp.jump and isinstance(operand, ptx.Register) else None
        )

    def wrapped_after(self, line: Line) -> str:
        """That mask for a line's result."""
        if (narrow := self._ramps.widened(line)) and (ramp := self._ramps.of(narrow.operand)):
            return f"wrapped_lanes<{ramp.stride}>({self.read(*narrow, self._ramps.rows)})"
        wide = (each.operand for each in line.step.inputs if ptx.BITS[each.type] == 64)
        return next(filter(None, map(self.wrapped, wide)), "0")

    def read(self, operand: ptx.Operand, type: str, lanes: int) -> str:
        """The operand as a value of the type, with so many lanes."""
        if type == "pred":
            if isinstance(operand, ptx.Register):
                return ("~" if operand.negated else "") + self.names[operand.name]
            return "Mask(0)" if operand == ptx.Number(0) else "ALL"
        bits = f"u{ptx.BITS[type]}"
        if isinstance(operand, ptx.Register):
            text = self._register(operand, lanes)
            if ptx.BITS[self._context.registers[operand.name]] != ptx.BITS[type]:
                text = f"to<{bits}>({text})"
        elif self._lanes.varies(operand):
            text = self._constant(operand, type)
            text = f"to<{bits}>({text if lanes == 32 else f'row_firsts<{lanes}>({text})'})"
        else:
            text = f"Lanes<{bits}, {lanes}>({bits}({self._constant(operand, type)}))"
        return text if cxx_type(type) == bits else f"Lanes<{cxx_type(type)}, {lanes}>({text})"

    def stored(self, output: Output, expression: str, lanes: int) -> str:
        """A result as its register holds it: unsigned, as wide as the register, with the register's lanes."""
        if output.type == "pred" or not isinstance(output.operand, ptx.Register):
            return expression
        own, bits = ptx.BITS[output.type], ptx.BITS[self._context.registers[output.operand.name]]
        text = f"Lanes<{'s' if output.type[0] == 's' and bits > own else 'u'}{own}, {lanes}>({expression})"
        if bits != own:
            text = f"to<u{bits}>({text})"
        count = self.count(output.operand)
        return f"Lanes<u{bits}, {count}>({text}[0])" if count > lanes else text

    def _register(self, register: ptx.Register, lanes: int) -> str:
        name = self.names[register.name]
        if self.count(register) == lanes:
            return name
        if not (ramp := self._ramps.of(register)):
            return f"Lanes<u{ptx.BITS[self._context.registers[register.name]]}, {lanes}>({name}[0])"
        if wrapped := self.wrapped(register):
            return f"ramp<{ramp.stride}, s64({ramp.jump}ul)>({name}, {wrapped})"
        return f"ramp<{ramp.stride}>({name})"

    def _constant(self, operand: ptx.Operand, type: str) -> str:
        if isinstance(operand, ptx.Number):
            return f"{ptx.bits_of(operand, type)}ul"
        assert isinstance(operand, ptx.Symbol)
        if operand.name in SPECIAL_REGISTERS:
            text, is_vector = SPECIAL_REGISTERS[operand.name]
            return f"of_first_lane(m, {text})" if is_vector and not self._lanes.varies(operand) else text
        if operand.name in self._context.local_offsets:
            return f"frame.start() + {self._context.local_offsets[operand.name] + operand.offset}"
        return f"{self._context.layout.addresses[operand.name] + operand.offset}ul"
