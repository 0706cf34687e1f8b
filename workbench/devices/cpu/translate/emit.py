"""Writes a kernel, and the functions that it calls, as C++ over runtime/kernel.h."""

import itertools
import re

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.layout import Layout
from workbench.devices.cpu.report.sites import Sites
from workbench.devices.cpu.translate import flow, intent, slicing
from workbench.devices.cpu.translate.accesses import Locator
from workbench.devices.cpu.translate.address_groups import AddressGroup, groups_of
from workbench.devices.cpu.translate.divergence import Divergence, members
from workbench.devices.cpu.translate.flow import BasicBlock, Line
from workbench.devices.cpu.translate.instruction_counts import InstructionCounts
from workbench.devices.cpu.translate.instructions import SPECIAL_REGISTERS
from workbench.devices.cpu.translate.instructions.conversions import WINDOWS
from workbench.devices.cpu.translate.provenance import Provenance
from workbench.devices.cpu.translate.ramps import Ramps, same_in_warp
from workbench.devices.cpu.translate.registers import Registers
from workbench.devices.cpu.translate.segments import Segments, move_of
from workbench.devices.cpu.translate.steps import FunctionContext
from workbench.devices.cpu.translate.taints import CLEAN, Taints
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.watching import Move

_HOLE = re.compile(r"\$(\d+|N|site|group|id)")
# The sanitizer's budget is counted in these units, each a few nanoseconds at most.
_WORK_OF_A_LINE, _WORK_OF_AN_ACCESS, _WORK_OF_A_MEETING = 1, 15, 10


def translate(
    layout: Layout, sites: Sites, instruction_counts: InstructionCounts, variant: Variant, segments: Segments, rows: int
) -> str:
    """Defines `kernel`, and fills in `sites`; and `instruction_counts` or `segments`, if the variant has them.

    `rows` is what `ramps.rows_of` gives for the blocks that it will run, or 0 for any.
    Source lines do not appear in the text, so an edit that only moves them costs nothing. Raises
    `flow.Refusal` for an instruction that the CPU device lacks.
    """
    writers = [
        _FunctionWriter(
            FunctionContext(layout, function, variant is Variant.SANITIZED),
            sites,
            instruction_counts,
            variant,
            segments,
            rows,
        )
        for function in layout.functions
    ]
    declarations = [f"{writer.header()};" for writer in writers]
    return "\n".join([*declarations, *(writer.definition() for writer in writers)])


class _FunctionWriter:
    def __init__(
        self,
        context: FunctionContext,
        sites: Sites,
        instruction_counts: InstructionCounts,
        variant: Variant,
        segments: Segments,
        rows: int,
    ) -> None:
        self._context, self._sites, self._variant = context, sites, variant
        self._instruction_counts = instruction_counts
        self._is_sanitized = variant is Variant.SANITIZED
        self._segments = segments if variant is Variant.TRACED else None
        self._in_library = not context.function.is_kernel and not any(
            map(sites.is_users, context.function.instructions)
        )
        self._blocks = flow.blocks_of(context)
        self._lanes = Divergence(
            self._blocks, context.registers, SPECIAL_REGISTERS if variant is Variant.SCALAR else same_in_warp(rows)
        )
        ramps = Ramps(self._blocks, self._lanes, context.registers, rows)
        self._registers = Registers(context, self._lanes, ramps)
        self._taints = Taints(context, self._blocks, self._registers.names) if self._is_sanitized else None
        if self._is_sanitized:
            intent.mark(self._blocks)
            sites.note_loop(line.instruction for block in self._blocks if block.depth for line in block.lines)
        self._copies = {each.locations for each in context.function.instructions if each.name == "check.copy"}
        self._groups = groups_of(self._blocks, self._lanes, ramps, variant.observes)
        has_guesses = not variant.observers and not self._in_library
        self._locator = Locator(self._registers, Provenance(context, self._blocks) if has_guesses else None, self._site)
        self._skipped: set[int] = set()
        if variant is Variant.TRAFFIC:
            self._origins = slicing.origins(self._blocks)
            counted = (line for block in self._blocks for line in block.lines if instruction_counts.request_of(line))
            self._skipped = slicing.skippable(self._blocks, counted) if context.function.is_kernel else set()
        self._serials = itertools.count()
        self._out: list[str] = []
        self._declared: set[str] = set()

    def header(self) -> str:
        function, arguments = self._context.function, self._context.arguments
        if function.is_kernel:
            return 'extern "C" void kernel(Warp& w, Mask p0, const char* __restrict parameters)'
        names = self._context.passed([arguments[v.name] for v in (*function.results, *function.parameters)])
        arrays = "".join(f", {'Taint' if name.endswith('_taints') else 'Lanes<u32>'}* {name}" for name in names)
        return f"static void {self._context.function_name(function.name)}(Warp& w, Mask p0{arrays})"

    def definition(self) -> str:
        self._prologue()
        for block in self._blocks:
            self._block(block)
        body = self._out
        if self._variant is Variant.SCALAR:
            body = ["lane_by_lane(w, p0, [&](Mask p0) __attribute__((always_inline)) {", *body, "});"]
        return "\n".join(
            [f"{self.header()} {{", "const BlockPlace place(*w.core);", *self._locator.prologue(), *body, "}"]
        )

    def _prologue(self) -> None:
        context = self._context
        own = (*context.function.results, *context.function.parameters) if not context.function.is_kernel else ()
        self._move_at_entry(Move("enter", tuple(context.arguments[variable.name] for variable in own)))
        if context.locals or not context.function.is_kernel:  # a frame also notices endless recursion
            site = self._site(next(filter(self._sites.is_users, context.function.instructions), ptx.Instruction("ret")))
            alignment = max((variable.alignment for variable in context.locals), default=1)
            size = ptx.pack(context.locals)[1]
            self._out.append(f"Frame frame(w, p0, {site}, {ptx.align(size, 4)}, {max(alignment, 4)});")
            if self._is_sanitized:
                self._out.append("events::frame_opens(w, frame.start());")
            for parameter in context.spilled:
                start = f"frame.start() + {context.local_offsets[parameter.name]}"
                self._out.append(
                    f"spill(w, p0, {site}, {start}, {context.arguments[parameter.name]}, {parameter.size});"
                )
                spill = Move("spill", argument=(context.arguments[parameter.name], 0, parameter.size))
                self._move_at_entry(spill, f"events::variable_begins(w, m, 0, LOCAL_WINDOW + {start}, 0);")
        for variable in context.function.variables.values():
            if variable.space == "param":
                name, words = context.arguments[variable.name], max(-(-variable.size // 4), 1)
                self._out.append(f"Lanes<u32> {name}[{words}] = {{}};")
                if self._taints:
                    self._out.append(f"Taint {name}_taints[{words}] = {{}};")
        for register in filter(self._lanes.crosses_blocks, context.registers):
            self._out.append(f"{self._registers.type(register)} {self._registers.names[register]} = 0;")
            if wrapped := self._registers.wrapped(ptx.Register(register)):
                self._out.append(f"Mask {wrapped} = 0;")
            if self._taints and register in self._taints.names:
                self._out.append(f"Taint {self._taints.names[register]} = 0;")
        self._out += [f"Mask p{block.position} = 0;" for block in self._blocks[1:]]

    def _move_at_entry(self, move: Move, event: str = "") -> None:
        if self._segments:
            self._segments.close()
            self._out.append(f"{{ const Mask m = p0; {self._segments.add(move)}{event} }}")

    def _site(self, instruction: ptx.Instruction) -> str:
        return "w.caller" if self._in_library else str(self._sites.number(instruction))

    def _block(self, block: BasicBlock) -> None:
        self._declared = set()
        self._out.append(f"B{block.position}: {{ const Mask m = p{block.position}; p{block.position} = 0;")
        if self._segments:
            self._segments.close()
        if self._is_sanitized and (block.lines or block.is_latch):
            self._out.append(f"spend(w, {sum(map(_work, block.lines), _WORK_OF_A_LINE)});")
        if self._variant is Variant.TRAFFIC and (block.lines or block.condition):
            self._out.append(
                f"events::basic_block(w, m, {self._instruction_counts.number(block)}, {len(block.lines) + 1});"
            )
        for index, line in enumerate(block.lines):
            self._instruction_counts.note_polling(line)
            if self._variant is Variant.TRAFFIC:
                self._count(line)
            if id(line) not in self._skipped:
                self._line(line, self._groups.get((block, index)), block)
        if self._taints and block.condition and block.branch and self._sites.is_own(block.branch):
            self._out.append(self._taints.use(block.condition, "branch").replace("$site", self._site(block.branch)))
        if self._segments and not block.successors:
            self._out.append(self._segments.add(Move("leave")))
        outcomes = [self._leave(block, successors) for successors in self._lanes.outcomes(block)]
        if len(outcomes) == 2:
            assert block.condition
            outcomes = [f"if ({self._registers.read(block.condition, 'pred', 1)}) {{ {outcomes[0]} }} {outcomes[1]}"]
        self._out.append(f"{outcomes[0]} }}")

    def _leave(self, block: BasicBlock, successors: list[BasicBlock]) -> str:
        """Hands the block's lanes on, and goes to the earliest block that has any."""
        masks = ["m"] * len(successors)
        if len(successors) == 2:
            assert block.condition
            condition = self._registers.read(block.condition, "pred", 32)
            masks = [f"m & {condition}", f"m & ~{condition}"]
        statements = [f"p{successor.position} |= {mask};" for successor, mask in zip(successors, masks, strict=True)]
        candidates = list(members(self._lanes.candidates(block, successors)))
        last = f"goto B{candidates.pop()};" if successors else "return;"
        return " ".join([*statements, *(f"if (p{position}) goto B{position};" for position in candidates), last])

    def _line(self, line: Line, group: AddressGroup | None, block: BasicBlock) -> None:
        step, lanes, serial = line.step, self._registers.count_for(line), next(self._serials)
        holes = {str(i): self._registers.read(*value, lanes) for i, value in enumerate(step.inputs)}
        holes |= {"N": str(lanes), "id": str(serial)}
        if step.access:
            holes["group"] = self._locate(line, group)

        def filled(text: str) -> str:
            return _HOLE.sub(lambda hole: self._site(line.instruction) if hole[1] == "site" else holes[hole[1]], text)

        statements = (self._taints.before(line) + step.event if self._taints else "") + step.effect
        if self._segments:
            statements = self._segments.add(move_of(line, self._context)) + statements
            if line.instruction.opcode == "shfl":
                statements += " events::lanes_shuffle(w, m, shuffled$id.sources);"
        if statements:
            self._out.append(filled(statements))
        taints = self._taints.of_outputs(line) if self._taints else []
        self._out += [f"Taint u{serial}_{i} = {filled(taint)};" for i, taint in enumerate(taints) if taint != CLEAN]
        taints = [taint if taint == CLEAN else f"u{serial}_{i}" for i, taint in enumerate(taints)]
        values = [self._registers.stored(output, filled(output.expression), lanes) for output in step.outputs]
        if len(values) > 1:  # a later output may be computed from a register that an earlier one overwrites
            self._out += [f"auto t{serial}_{i} = {value};" for i, value in enumerate(values)]
            values = [f"t{serial}_{i}" for i in range(len(values))]
        for index, (output, value) in enumerate(zip(step.outputs, values, strict=True)):
            if isinstance(register := output.operand, ptx.Register):
                if wrapped := self._registers.wrapped(register):
                    self._assign(register.name, wrapped, "Mask", self._registers.wrapped_after(line), block)
                name, type = self._registers.names[register.name], self._registers.type(register.name)
                self._assign(register.name, name, type, value, block)
                if self._taints and register.name in self._taints.names:
                    self._assign(register.name, self._taints.names[register.name], "Taint", taints[index], block)

    def _count(self, line: Line) -> None:
        if not (request := self._instruction_counts.request_of(line)):
            return
        assert line.step.access
        space, address, *_ = line.step.access
        base, offset = address.base, address.offset
        origins = self._origins.get(base.name, set()) if isinstance(base, ptx.Register) else {str(base)}
        site = "w.caller" if self._in_library else self._instruction_counts.site_for(line, request, origins)
        type = "u32" if space == "shared" else "u64"
        lanes = 32 if self._lanes.varies(base) else 1
        at = f"{self._registers.read(base, type, lanes)}, {WINDOWS.get(space, 0)} + {offset}"
        self._out.append(
            f"notify_of_request<{type}, {lanes}>(w, m, {site}, {at}, {request.size}, Verb::{request.verb});"
        )

    def _locate(self, line: Line, group: AddressGroup | None) -> str:
        if group:
            if group.name not in self._declared:
                self._declared.add(group.name)
                self._out.append(self._locator.declaration(group))
            return group.name
        access = line.step.access
        assert access
        flags = access.flags
        if self._is_sanitized and line.instruction.opcode == "st" and self._only_copies(line.instruction):
            flags |= AccessFlags.COPIES
        if access.is_update or self._lanes.varies(access.address.base):
            return self._locator.each_lane(access, flags)
        return self._locator.uniform(access, flags)

    def _only_copies(self, store: ptx.Instruction) -> bool:
        """Whether a store may be part of a struct's copy. That is known only of the user's lines in clang's code."""
        return not (self._sites.has_marks and self._sites.is_own(store)) or store.locations in self._copies

    def _assign(self, register: str, name: str, type: str, value: str, block: BasicBlock) -> None:
        """Sets the variable that holds a register, or its taint."""
        if self._lanes.must_blend(register, block):
            self._out.append(f"{name} = {'blended' if type == 'Taint' else 'select'}(m, {value}, {name});")
        elif self._lanes.crosses_blocks(register) or name in self._declared:
            self._out.append(f"{name} = {value};")
        else:
            self._declared.add(name)
            self._out.append(f"{type} {name} = {value};")


def _work(line: Line) -> int:
    return _WORK_OF_AN_ACCESS if line.step.access else _WORK_OF_A_MEETING if line.step.meets else _WORK_OF_A_LINE
