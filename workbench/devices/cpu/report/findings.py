"""Says what the runtime found, in the user's names: the line, the thread, the index, the array.

Each message lacks its subject, which is the kernel's name.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from workbench import ptx
from workbench.core.diagnostics import Culprit, Diagnostic, Picture, Visits
from workbench.core.languages import Terms
from workbench.core.text import coordinates
from workbench.devices.cpu import abi, layout
from workbench.devices.cpu.abi import Finding, Kind, Use, Witness
from workbench.devices.cpu.report import allocations
from workbench.devices.cpu.report.allocations import NEAR, Allocation
from workbench.devices.cpu.report.sites import Sites
from workbench.devices.cpu.translate.instructions.checks import OPERATORS
from workbench.devices.wire import Geometry
from workbench.system import processor
from workbench.toolchain.ir import instrument, undefined

# Where Linux puts a program's variables and heap, and its stacks and large allocations.
_HOST_IMAGE = range(1 << 21, NEAR)
_HOST_MAPPINGS = (
    range(layout.LAST_HOST_SLOT + 1 << layout.SLOT_SHIFT, 1 << processor.CURRENT.address_bits),
    range(1 << 38, 1 << 39),  # under an emulator, or a kernel with short addresses
)

_USES = {
    Use.STORE: "stores it to global memory",
    Use.BRANCH: "branches on it",
    Use.ADDRESS: "takes an address from it",
    Use.PRINT: "prints it",
    Use.PRODUCT: "gives it to the tensor cores",
    Use.SAMPLE: "reads it through a texture or surface",
}

# The group, the message, the label and the help of the faults that concern no memory.
_PLAIN_FAULTS = {
    Kind.ASSERTION: ("assert", "fails the assertion `{text}`", "false in {who}", None),
    Kind.TRAP: ("assert", "reaches a trap", "{who} gets here", None),
    Kind.STACK_OVERFLOW: (
        "out-of-bounds",
        "runs out of stack",
        "{who} has no room for this function",
        "look for recursion that never ends; a {t.thread} has 512 KiB of {t.local} memory",
    ),
    Kind.BAD_CALL: ("out-of-bounds", "calls through a pointer that is no device function's", "in {who}", None),
    Kind.BARRIER_DIVERGENCE: (
        "barrier-divergence",
        "has {t.thread}s of one {t.block} waiting at different barriers",
        "{who} waits here",
        "move {t.barrier} out of the branch, so that all {t.thread}s of a {t.block} reach the same one; "
        "`-Wno-barrier-divergence` lets whole {t.warp}s meet at different ones, as a GPU does",
    ),
    Kind.WARP_DIVERGENCE: (
        "barrier-divergence",
        "has lanes on different paths that name each other in a {t.warp} exchange",
        "{who} waits here",
        "the CPU device cannot pair two different calls, as GPUs from sm_70 can; make one call outside the branch",
    ),
    Kind.GRID_DIVERGENCE: (
        "barrier-divergence",
        "waits for the whole {t.grid}, of which a {t.block} has ended",
        "{who} would wait here for ever",
        "move the sync out of the branch, and let no {t.block} return before it",
    ),
    Kind.LOCAL_ATOMIC: (
        "out-of-bounds",
        "uses an atomic on a {t.thread}'s own variable",
        "in {who}",
        "a GPU has atomics only for global and {t.shared} memory; no other {t.thread} can see this variable",
    ),
    Kind.STUCK_BARRIER: (
        "barrier-divergence",
        "waits at barrier {operands[0]} for {t.thread}s that never come",
        "{who} waits for {operands[1]}, and {size} have arrived",
        "a barrier has a number from 0 to 15, and counts 32 {t.thread}s for each {t.warp} that arrives or waits there",
    ),
    Kind.BAD_FREE: (
        "out-of-bounds",
        "frees what is not a live block of the heap",
        "in {who}",
        "free each block once, by the pointer that `malloc` or `new` gave in a kernel",
    ),
    Kind.BAD_HANDLE: (
        "out-of-bounds",
        "uses a texture or surface object that was never created, or has been destroyed",
        "in {who}",
        "on the CPU device, host code of the same program or host function must create it",
    ),
    Kind.OUTSIDE_SURFACE: (
        "out-of-bounds",
        "reaches outside a surface",
        "{who} is at byte {operands[0]} of row {operands[1]}",
        "the first coordinate counts bytes; guard the access, or give it `cudaBoundaryModeZero`",
    ),
    Kind.PARTIAL_WARP: (
        "barrier-divergence",
        "uses the tensor cores with only part of a {t.warp}",
        "{who} gets here without all 32 lanes",
        "give a {t.block} a multiple of 32 {t.thread}s, and branch by {t.warp}, not by {t.thread}",
    ),
}


@dataclass(frozen=True)
class Reporter:
    sites: Sites
    allocations: Sequence[Allocation]
    shape_of: Callable[[str], tuple[int, ...]]
    geometry: Geometry
    terms: Terms

    def fault(self, finding: Finding, is_count_complete: bool) -> Diagnostic:
        if finding.kind in _PLAIN_FAULTS:
            words = {"t": self.terms, "who": self._who(finding.own), "text": finding.text.decode(errors="replace")}
            words |= {"operands": finding.operands, "size": finding.size}
            group, message, label, advice = (text and text.format(**words) for text in _PLAIN_FAULTS[finding.kind])
            error = Diagnostic("error", group, message or "", label=label, help=advice)
            if finding.kind in (Kind.BARRIER_DIVERGENCE, Kind.WARP_DIVERGENCE):
                others = self._at(finding.other, Diagnostic("note", None, "others wait here"))
                culprits = (Culprit(finding.own.block, finding.own.thread, 0),)
                return self._at(finding.own, replace(error, notes=(others,), culprits=culprits))
        else:
            error = self._bad_index(finding) if finding.kind == Kind.BAD_INDEX else self._bad_access(finding)
            if finding.kind != Kind.BAD_INDEX and (array := self._allocation(finding)):
                error = replace(error, notes=array.notes())
        return self._counted(finding, error, f"{self.terms.thread}s", is_count_complete)

    def warnings(self, findings: Iterable[Finding], is_count_complete: bool) -> tuple[Diagnostic, ...]:
        """One warning for each mistake.

        A statement's read and write race as one, a race may read too early, and a value may be used in many places.
        """
        describe = {
            Kind.RACE: self._race,
            Kind.OVERFLOW: self._overflow,
            **dict.fromkeys((Kind.UNINITIALIZED, Kind.AWAITED_COPY), self._uninitialized),
            Kind.UNSET_VARIABLE: self._unset_variable,
            Kind.IDLE_LANE: self._idle_lane,
            **dict.fromkeys((Kind.CALLER_NOT_NAMED, Kind.NAMED_LANE_ABSENT), self._wrong_mask),
            Kind.WORK_ITEM_ABSENT: self._work_item_absent,
        }
        merged: dict[object, Diagnostic] = {}
        racing: set[object] = set()
        for finding in sorted(findings, key=lambda finding: finding.kind):
            warning = self._counted(finding, describe[finding.kind](finding), "times", is_count_complete)
            is_race = finding.kind == Kind.RACE
            lines = frozenset((part.file, part.line) for part in (warning, *(warning.notes if is_race else ())))
            array = self._allocation(finding) if finding.size else None
            touched = {(line, array and array.start) for line in lines}
            if is_race:
                racing |= touched
            if finding.kind != Kind.UNINITIALIZED or not touched & racing:
                merged.setdefault((warning.message, lines), warning)
        return tuple(merged.values())

    def _bad_access(self, finding: Finding) -> Diagnostic:
        who, verb, array = self._who(finding.own), _verb(finding.own), self._allocation(finding)
        if finding.kind == Kind.MISALIGNED:
            where = f"at byte {finding.address - array.start} of {array}" if array else f"in {self.terms.local} memory"
            label = f"{who} {verb} {finding.size} bytes {where}; that needs a multiple of {finding.size}"
            return Diagnostic("error", "misaligned-access", f"{verb} at a misaligned address", label=label)
        if array is None:
            what, advice = _nowhere(finding.address, self.terms)
            return Diagnostic("error", "out-of-bounds", f"{verb} {what}", label=f"in {who}", help=advice)
        if array.is_freed:
            return Diagnostic("error", "out-of-bounds", f"{verb} {array} after it was freed", label=f"in {who}")
        if finding.kind == Kind.READ_ONLY:
            return Diagnostic("error", "out-of-bounds", f"writes to {array}, which is read-only", label=f"in {who}")
        offset = finding.address - array.start
        index = offset // array.element_size
        index = index if offset < 0 else max(index, array.length)  # a vector may begin inside
        advice = None
        if array.dynamic and offset >= 0:
            advice = f"the launch gives it {array.size} bytes: its third value counts bytes, not elements"
        elif (
            offset >= 0
            and finding.own.block
            and not array.symbol
            and layout.PARAMETER_SLOT < array.slot < layout.FIRST_HEAP_SLOT
        ):
            cause = f"the {self.terms.grid} has more {self.terms.thread}s than the array has elements"
            advice = f"if {cause}, guard the access with `if (i < n)`"
        return Diagnostic(
            "error",
            "out-of-bounds",
            f"{verb} {'before the start' if offset < 0 else 'past the end'} of {array}",
            label=f"{who} {verb} {array.element(index)}; {array} has {_elements(array.length)}",
            help=advice,
            picture=self._picture(finding, array, [finding.own]),
        )

    def _bad_index(self, finding: Finding) -> Diagnostic:
        check, (index, length) = self.sites.instructions[finding.own.site], finding.operands
        name, subscripted, _ = self.sites.written(check).partition("[")
        name = name if subscripted else "an array"
        array, verb = Allocation(0, length, name, 1), "writes" if "write" in check.modifiers else "reads"
        dimension = check.operands[2]
        assert isinstance(dimension, ptx.Number)
        if dimension.value:
            what = f"dimension {dimension.value} of {array}"
            label = f"{self._who(finding.own)} uses index {index}; that dimension has {_elements(length)}"
        else:
            what = str(array)
            label = f"{self._who(finding.own)} {verb} {array.element(index)}; {array} has {_elements(length)}"
        visits = Visits(f"{self.sites.line_name(check)} {verb}", self._neighbours(finding.own))
        picture = Picture(name + "[ ]" * (dimension.value - 1), length, index, 1, (visits,))
        side = "before the start" if index < 0 else "past the end"
        return Diagnostic("error", "out-of-bounds", f"{verb} {side} of {what}", label=label, picture=picture)

    def _race(self, finding: Finding) -> Diagnostic:
        own, other, array = finding.own, finding.other, self._allocation(finding)
        assert array
        cell = array.element((finding.address - array.start) // array.element_size)
        earlier = Diagnostic("note", None, "nothing orders it after this", label=self._act(other, cell))
        return Diagnostic(
            "warning",
            "data-race",
            f"has a data race on {array}",
            label=self._act(own, cell),
            notes=(self._at(other, earlier),),
            help=self._advice_on_race(finding, array),
            picture=self._picture(finding, array, [other, own]),
        )

    def _advice_on_race(self, finding: Finding, array: Allocation) -> str:
        t, own, other = self.terms, finding.own, finding.other
        has_unfit_barrier, has_block_scope = finding.operands
        if has_unfit_barrier:
            flag = "CLK_LOCAL_MEM_FENCE" if array.is_shared else "CLK_GLOBAL_MEM_FENCE"
            return f"a barrier orders only the memory that its flags name; give the one between these `{flag}`"
        if has_block_scope and own.block != other.block:
            return f"an atomic of {t.block} scope is one only within its {t.block}; use one of device scope"
        atomic = f"use an atomic such as {t.atomic_add}"
        if own.atomic or other.atomic:
            return "make the plain access atomic too, or put a barrier between the two"
        if self._is_between_steps(own, other):
            return f"each step reads what the last one wrote; put {t.barrier} between the steps, inside the loop"
        if own.site == other.site:
            return f"give each {t.thread} an element of its own, let one {t.thread} write, or {atomic}"
        if self._line_name(own.site) == self._line_name(other.site):
            return (
                f"if {t.thread}s are to update one element, {atomic}; "
                "if each is to read its neighbours' old values, write the new ones to a second array"
            )
        if own.block != other.block:
            return f"{t.block}s run in no order and {t.barrier} holds only one; split the work into two launches"
        if own.thread // 32 == other.thread // 32:
            return f"put {t.barrier} between the two, or {t.warp_barrier} if they never cross {t.warp}s"
        return f"put {t.barrier} between the two"

    def _is_between_steps(self, own: Witness, other: Witness) -> bool:
        """Whether a race looks like a reduction's: a loop's line writes an element of its own, and reads another's."""
        writer, reader = (own, other) if own.writes else (other, own)
        store, load = (self.sites.instructions[each.site] for each in (writer, reader))
        is_one_line = self._line_name(own.site) == self._line_name(other.site) and own.block == other.block
        has_own_elements = sum(map(bool, writer.neighbours)) > 1 or sum(map(bool, reader.neighbours)) > 1
        return is_one_line and has_own_elements and store.locations != load.locations and self.sites.is_in_loop(store)

    def _uninitialized(self, finding: Finding) -> Diagnostic:
        array = self._allocation(finding)
        assert array
        cell = array.element((finding.address - array.start) // array.element_size)
        message, t = f"reads {array} where nothing has written", self.terms
        advice = "`cudaMalloc` does not clear memory; fill it first, with `cudaMemset`, a copy or a kernel"
        if finding.kind == Kind.AWAITED_COPY:
            message = f"reads {array} before its asynchronous copy has been waited for"
            advice = f"commit the copy and wait for it, then {t.barrier} if other {t.thread}s are to read it"
        elif array.slot >= layout.FIRST_HEAP_SLOT:
            advice = "`malloc` and `new` do not clear memory; fill it first"
        elif array.is_shared:
            advice = f"{t.shared} memory starts as rubbish, not as zeros; fill all that is read, then {t.barrier}"
        label, notes = self._act(finding.own, cell), (*self._use(finding), *array.notes())
        return Diagnostic("warning", "uninitialized-read", message, label=label, notes=notes, help=advice)

    def _unset_variable(self, finding: Finding) -> Diagnostic:
        name = self._variable_name(finding.own.site)
        message, advice = f"uses `{name}` before it has a value", "a variable starts as rubbish; give it a value here"
        if name == undefined.RESULT:
            message, advice = "uses the result of a function that ends without `return`", "return a value on every path"
        notes = self._use(finding)
        label = "nothing sets it" if notes else f"{self._who(finding.other)} {_USES[finding.operands[0]]}"
        return Diagnostic("warning", "uninitialized-read", message, label=label, notes=notes, help=advice)

    def _idle_lane(self, finding: Finding) -> Diagnostic:
        label = f"{self._who(finding.own)} reads lane {finding.address}"
        advice = "let all lanes take part, the spare ones with a neutral value; or ignore what comes from the others"
        message = "uses a value shuffled from a lane that took no part"
        return Diagnostic("warning", "warp-mask", message, label=label, notes=self._use(finding), help=advice)

    def _use(self, finding: Finding) -> tuple[Diagnostic, ...]:
        """A note on where an undefined value came to matter, unless that is on the line of its origin."""
        if self._line_name(finding.own.site) == self._line_name(finding.other.site):
            return ()
        label = f"{self._who(finding.other)} {_USES[finding.operands[0]]}"
        return (self._at(finding.other, Diagnostic("note", None, "the undefined value is used here", label=label)),)

    def _wrong_mask(self, finding: Finding) -> Diagnostic:
        who, lane, mask = self._who(finding.own), finding.own.thread % 32, f"{finding.operands[0]:#010x}"
        if finding.kind == Kind.CALLER_NOT_NAMED:
            message, label = "has a mask that leaves out a lane which calls", f"{who} is lane {lane}, outside {mask}"
            advice = "a mask has a bit for each lane that takes part; `0xffffffff` names a whole warp"
            return Diagnostic("warning", "warp-mask", message, label=label, help=advice)
        message, label = "has a mask that names a lane which does not come", f"{mask} names {who}"
        note = self._at(finding.other, Diagnostic("note", None, "that lane waits here instead"))
        advice = "move the call out of the branch, or take the mask from `__ballot_sync` before the branch"
        return Diagnostic("warning", "warp-mask", message, label=label, notes=(note,), help=advice)

    def _work_item_absent(self, finding: Finding) -> Diagnostic:
        t = self.terms
        message = f"makes this call with only part of a {t.block}"
        advice = f"every {t.thread} must reach a barrier or an asynchronous copy; guard the work, and not the call"
        label = f"{self._who(finding.own)} does not come"
        return Diagnostic("error", "barrier-divergence", message, label=label, help=advice)

    def _overflow(self, finding: Finding) -> Diagnostic:
        operation, type = self.sites.instructions[finding.own.site].modifiers
        first, second = finding.operands
        if operation.startswith("u"):
            first %= 1 << ptx.BITS[type]
        label = f"{self._who(finding.own)} computes {first} {OPERATORS[operation]} {second}"
        if second == 0:
            return Diagnostic("warning", "integer-overflow", "divides an integer by zero", label=label)
        wider = f"compute in {self.terms.int64} or `size_t`, or " if type == "s32" else ""
        advice = f"{wider}use an unsigned type if it is meant to wrap"
        message = f"overflows a signed {ptx.BITS[type]}-bit integer"
        return Diagnostic("warning", "integer-overflow", message, label=label, help=advice)

    def _picture(self, finding: Finding, array: Allocation, witnesses: list[Witness]) -> Picture | None:
        step, rest = divmod(finding.size, array.element_size)
        rows, blocks = [], {witness.block for witness in witnesses}
        for witness in witnesses:
            block = f"{self._block(witness)}, " if len(blocks) > 1 else ""
            threads = self._neighbours(witness)
            if rest:  # a member of a struct: the cells around it are not the array's elements
                threads = {0: threads[0]}
            rows.append(Visits(f"{block}{self._line_name(witness.site)} {_verb(witness)}", threads))
        barriers = None
        if finding.kind == Kind.RACE and len(blocks) == 1:
            before, after = (
                site != abi.NO_SITE and f"the barrier on {self._line_name(site)}"
                for site in (finding.barrier_before, finding.barrier_after)
            )
            barriers = before or "the start of the kernel", after or "the end of the kernel"
        index = (finding.address - array.start) // array.element_size
        name = array.name + (", flattened" if len(array.shape) > 1 else "")
        return Picture(name, array.length, index, max(step, 1), tuple(rows), barriers)

    def _neighbours(self, witness: Witness) -> dict[int, str]:
        threads = {away: thread - 1 for away, thread in enumerate(witness.neighbours, -abi.REACH) if thread}
        threads[0] = witness.thread
        names = {away: coordinates(thread, self.geometry.block) for away, thread in threads.items()}
        return {away: "t" + name.strip("()").replace(" ", "") for away, name in names.items()}

    def _allocation(self, finding: Finding) -> Allocation | None:
        if finding.kind < Kind.RACE and finding.other.site != abi.NO_SITE:  # a local array
            start, size = finding.operands
            return Allocation(start, size, self._variable_name(finding.other.site), finding.size)
        array = allocations.nearest(finding.address, self.allocations)
        return array and array.completed(self.shape_of(array.symbol) if array.symbol else (), finding.size)

    def _variable_name(self, site: int) -> str:
        label = self.sites.instructions[site].operands[-1]
        assert isinstance(label, ptx.Symbol)
        return instrument.name_in(label.name)

    def _counted(self, finding: Finding, diagnostic: Diagnostic, unit: str, is_complete: bool) -> Diagnostic:
        """Places a diagnostic, and adds how often it happened to its label."""
        if finding.count > 1:
            count = f"{finding.count:,} {unit} in all" if is_complete else f"at least {finding.count:,} {unit}"
            diagnostic = replace(diagnostic, label=f"{diagnostic.label} ({count})")
        witnesses = (finding.own, finding.other) if finding.kind == Kind.RACE else (finding.own,)
        culprits = tuple(Culprit(each.block, each.thread, finding.address) for each in witnesses)
        return self._at(finding.own, replace(diagnostic, culprits=culprits))

    def _at(self, witness: Witness, diagnostic: Diagnostic) -> Diagnostic:
        return self.sites.placed(diagnostic, self.sites.instructions[witness.site])

    def _line_name(self, site: int) -> str:
        return self.sites.line_name(self.sites.instructions[site])

    def _who(self, witness: Witness) -> str:
        return f"{self.terms.thread} {coordinates(witness.thread, self.geometry.block)} of {self._block(witness)}"

    def _block(self, witness: Witness) -> str:
        return f"{self.terms.block} {coordinates(witness.block, self.geometry.grid)}"

    def _act(self, witness: Witness, cell: str) -> str:
        return f"{self._who(witness)} {_verb(witness)} {cell}"


def _verb(witness: Witness) -> str:
    return ("updates" if witness.atomic else "writes") if witness.writes else "reads"


def _elements(count: int) -> str:
    return "1 element" if count == 1 else f"{count} elements"


def _nowhere(address: int, terms: Terms) -> tuple[str, str | None]:
    """A description of an address that no allocation is near, and the fix."""
    if abs(address - layout.LOCAL_WINDOW) < NEAR:
        return "outside its local variables", None
    if abs(address - layout.SHARED_WINDOW) < NEAR:
        return f"far outside its {terms.shared} variables", None
    if address < _HOST_IMAGE.start:
        return "through a null pointer", None
    if any(address in each for each in (_HOST_IMAGE, *_HOST_MAPPINGS)):
        return "through a host pointer", "a kernel needs memory from `cudaMalloc` or `cudaMallocManaged`"
    return "far outside every array", None
