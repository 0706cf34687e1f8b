"""Reads from textures, and accesses to surfaces."""

from workbench import ptx
from workbench.devices.cpu.translate.instructions.registry import Form, instruction, items
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported

_GEOMETRIES = {"1d": "d1", "2d": "d2", "3d": "d3", **{name: name for name in ("a1d", "a2d", "cube", "acube")}}


def _place(form: Form, operand: ptx.Operand) -> tuple[list[Input], str, str]:
    """The handle and the coordinates as the first inputs, and the C++ of the geometry and of the coordinates."""
    geometry, parts = _GEOMETRIES.get(form.take(_GEOMETRIES)), items(operand)
    if not geometry or len(parts) != 2 or not isinstance(parts[0], ptx.Register):
        raise Unsupported("this kind of texture")
    coordinates = [Input(each, "b32") for each in items(parts[1])]
    listed = ", ".join(f"${number}" for number, _ in enumerate(coordinates, 1))
    return [Input(parts[0], "u64"), *coordinates], f"Geometry::{geometry}", f"{{{{{listed}}}}}"


@instruction("tex")
def _sample(form: Form) -> Step:
    form.ignore(("v4", "base"))
    if form.take(("level", "grad")):
        raise Unsupported("mipmaps")
    results, place = form.exactly(2)
    inputs, geometry, coordinates = _place(form, place)
    has_floats = form.type == "f32"
    if len(items(results)) != 4 or ptx.BITS[form.types[0]] != 32 or not (has_floats or geometry.endswith("d1")):
        raise Unsupported("this kind of texture")
    effect = f"Channels texel$id = sample(w, m, $site, $0, {geometry}, {has_floats:d}, {coordinates});"
    outputs = (Output(result, "b32", f"texel$id.part[{i}]") for i, result in enumerate(items(results)))
    return Step(tuple(inputs), tuple(outputs), effect, warp_wide=True)


@instruction("suld", "sust")
def _access_surface(form: Form) -> Step:
    form.ignore(("v2", "v4", "ca", "cg", "cs", "cv", "wb", "wt"))
    if not form.flag("b"):
        raise Unsupported("formatted accesses to surfaces")
    is_load = form.opcode == "suld"
    values, place = form.exactly(2)[:: 1 if is_load else -1]
    inputs, geometry, coordinates = _place(form, place)
    bits, count = ptx.BITS[form.type], len(items(values))
    outside = form.take(("trap", "clamp", "zero")) or "trap"
    cells = f"find_in_surface(w, m, $site, $0, {geometry}, Outside::{outside}, {count * bits // 8}, {coordinates})"
    if is_load:
        outputs = (Output(result, form.type, f"read$id.part[{i}]") for i, result in enumerate(items(values)))
        effect = f"auto read$id = read_surface<u{bits}, {count}>(w, $site, {cells});"
        return Step(tuple(inputs), tuple(outputs), effect, warp_wide=True)
    stored = ", ".join(f"${len(inputs) + i}" for i in range(count))
    inputs += (Input(value, form.type) for value in items(values))
    return Step(
        tuple(inputs), effect=f"write_surface<u{bits}, {count}>(w, $site, {cells}, {{{{{stored}}}}});", warp_wide=True
    )
