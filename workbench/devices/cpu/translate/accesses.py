"""The C++ that finds the memory of a load, a store or an atomic, by the cheapest check that its address allows."""

import itertools
from collections.abc import Callable

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.translate.address_groups import AddressGroup
from workbench.devices.cpu.translate.instructions.conversions import WINDOWS
from workbench.devices.cpu.translate.provenance import Provenance, Root
from workbench.devices.cpu.translate.registers import Registers
from workbench.devices.cpu.translate.steps import Access, Input


class Locator:
    def __init__(
        self, registers: Registers, provenance: Provenance | None, site: Callable[[ptx.Instruction], str]
    ) -> None:
        """Without a `provenance`, each access looks its allocation up."""
        self._registers, self._provenance, self._site = registers, provenance, site
        self._bounds: dict[Root, str] = {}
        self._prefetch_slots = itertools.count()

    def prologue(self) -> list[str]:
        """Declares the bounds that the accesses so far have used."""
        return [
            f"const Bounds {name}({f'w, {address}, {size}' if size else f'region_of<Space::{space}>(w, {address})'});"
            for (space, address, size), name in self._bounds.items()
        ]

    def each_lane(self, access: Access, flags: AccessFlags) -> str:
        addresses = self._registers.read(access.address.base, "u64", 32)
        return f"ObservedLanes{{{addresses}, {WINDOWS.get(access.space, 0)}, m, {flags:d}}}"

    def uniform(self, access: Access, flags: AccessFlags) -> str:
        space = f"<Space::{access.space}>"
        address = f"{self._registers.read(access.address.base, 'u64', 1)}[0] + {WINDOWS.get(access.space, 0)}"
        return f"ObservedUniformAddress{space}{{UniformAddress{space}{{{address}, m}}, {flags:d}}}"

    def declaration(self, group: AddressGroup) -> str:
        """Examines a group's addresses."""
        first, offsets, name = group.accesses[0], [access.address.offset for access in group.accesses], group.name
        writing = any(AccessFlags.WRITES in access.flags for access in group.accesses)
        extent = f"Extent{{{min(offsets)}, {max(offsets) + first.size}, {first.size}, {writing:d}}}"
        if group.is_uniform:
            return self._of_one_address(group, extent)
        if not group.quick:
            addresses, window = self._registers.read(first.address.base, "u64", 32), WINDOWS.get(first.space, 0)
            return f"AddressGroup {name}; {name}.addresses = {addresses}; resolve(w, {name}, m, {window}, {extent});"
        text = self._of_rows(group, extent) if group.ramp else self._of_lanes(group, extent)
        if first.space == "shared" or group.depth:
            return text
        return f"{text} {name}.prefetch(w, {next(self._prefetch_slots)});"

    def _of_one_address(self, group: AddressGroup, extent: str) -> str:
        first, read = group.accesses[0], self._registers.read
        space, window = f"Space::{first.space}", WINDOWS.get(first.space, 0)
        array, index = f"{read(first.address.base, 'u64', 1)}[0] + {window}", "0"
        if not (bounds := self._bounds_of(first)):
            return f"UniformAddress<{space}> {group.name}{{{array}, m}};"
        # An offset below the array would pass for a huge one.
        if group.subscript and min(access.address.offset for access in group.accesses) >= 0:
            array = f"{read(group.subscript.array, 'u64', 1)}[0] + {window}"
            index = f"{read(*group.subscript.position, 1)}[0]"
        plan = "".join(
            f"{{{{{access.address.offset}, {self._site(line.instruction)}, {access.size}}}, "
            f"{AccessFlags.WRITES in access.flags:d}}}, "
            for line, access in zip(group.lines, group.accesses, strict=True)
        )
        return (
            f"static constexpr Planned {group.name}_plan[] = {{{plan}}}; auto {group.name} = "
            f"CheckedAddress::of<{space}, {extent}>(w, m, {array}, {index}, {bounds}, {group.name}_plan);"
        )

    def _of_rows(self, group: AddressGroup, extent: str) -> str:
        assert group.ramp
        first, rows = group.accesses[0], self._registers.count(group.accesses[0].address.base)
        firsts = f"({self._registers.read(first.address.base, 'u64', rows)} + {WINDOWS.get(first.space, 0)})"
        bounds = self._bounds_of(first) or f"Bounds(region_of<Space::{first.space}>(w, {firsts}[0]))"
        type = f"RowGroup<Space::{first.space}, {extent}, {group.ramp.stride}, s64({group.ramp.jump}ul), {rows}>"
        return f"{type} {group.name}(m, {firsts}, {self._registers.wrapped(first.address.base) or 0}, {bounds});"

    def _of_lanes(self, group: AddressGroup, extent: str) -> str:
        first = group.accesses[0]
        # Shared addresses have 32 bits, and arithmetic on those takes half the vectors.
        base, index = (
            WINDOWS.get(first.space, "0"),
            Input(first.address.base, "u32" if first.space == "shared" else "u64"),
        )
        if group.subscript:
            base, index = (
                f"{base} + {self._registers.read(group.subscript.array, 'u64', 1)}[0]",
                group.subscript.position,
            )
        type = f"InlineAddressGroup<Space::{first.space}, {extent}, {bool(group.subscript):d}, {index.type}>"
        bounds = f", {name}" if (name := self._bounds_of(first)) else ""
        return f"{type} {group.name}(w, m, {base}, {self._registers.read(*index, 32)}{bounds});"

    def _bounds_of(self, access: Access) -> str | None:
        root = self._provenance.of(access) if self._provenance else None
        return self._bounds.setdefault(root, f"bounds{len(self._bounds)}") if root else None
