#include "textures.h"

#include "floats.h"
#include "texture_object.h"

namespace {

using Floats = Lanes<f32>;
using Integers = Lanes<s32>;

const TextureObject& object_at(Warp& warp, Mask lanes, Site site, u64 handle) {
    const Region& region = region_of<Space::global>(warp, handle);
    if (handle != region.start || region.size != sizeof(TextureObject))
        fail(warp, lanes, {Kind::bad_handle, {site}, {NO_SITE}, handle});
    return *reinterpret_cast<const TextureObject*>(region.data);
}

Integers within(Integers index, s32 count) { return minimum(maximum(index, Integers(0)), Integers(count - 1)); }

// The texels on either side of some coordinates along one axis, and the share of the second.
struct Axis {
    Integers index[2];
    Mask inside[2];
    Floats share;

    static Axis at(Integers only) { return {{only}, {ALL}, 0}; }

    static Axis at(Floats position, s32 size, TextureObject::Addressing addressing, bool interpolates) {
        position = minimum(maximum(position - (interpolates ? 0.5f : 0.0f), Floats(-1e9f)), Floats(1e9f));
        Floats whole = __builtin_elementwise_floor(position);
        // The hardware keeps eight bits of the fraction.
        Axis axis = {.share = interpolates ? __builtin_elementwise_floor((position - whole) * 256 + 0.5f) / 256 : 0};
        for (int side = 0; side <= interpolates; ++side) {
            Integers index = to<s32>(whole) + side;
            if (addressing == TextureObject::wrap) index = (index % size + size) % size;
            if (addressing == TextureObject::mirror) {
                index = (index % (2 * size) + 2 * size) % (2 * size);
                index = minimum(index, 2 * size - 1 - index);
            }
            axis.index[side] = within(index, size);
            axis.inside[side] = addressing == TextureObject::border ? where(axis.index[side] == index) : ALL;
        }
        return axis;
    }
};

// One channel of some texels, as the 32 bits that a kernel gets.
Lanes<u32> channel_at(Warp& warp, Mask lanes, Site site, const TextureObject& object, const Lanes<u64>& addresses) {
    u32 bytes = object.channel_bytes, spare = 32 - 8 * bytes;
    Lanes<u32> bits = bytes == 4   ? read<u32>(warp, lanes, site, addresses).part[0]
                      : bytes == 2 ? to<u32>(read<u16>(warp, lanes, site, addresses).part[0])
                                   : to<u32>(read<u8>(warp, lanes, site, addresses).part[0]);
    use_value(warp, lanes, site, take(warp.loaded[0]), Use::sample);
    if (object.kind == TextureObject::floating) return bytes == 2 ? Lanes<u32>(f16::widen(to<u16>(bits))) : bits;
    bool is_signed = object.kind == TextureObject::signed_integer;
    if (is_signed) bits = Lanes<u32>(Integers(bits << spare) >> spare);
    if (!object.normalizes_values) return bits;
    return Lanes<u32>(maximum(to<f32>(Integers(bits)) / f32(~0u >> spare >> is_signed), Floats(-1)));
}

Channels filtered(Warp& warp, Mask lanes, Site site, const TextureObject& object, const Axis (&axes)[3], int count) {
    Channels result = {};
    for (int corner = 0; corner < 1 << count; ++corner) {
        Floats weight = 1;
        Mask inside = lanes;
        Lanes<u64> index[3];
        for (int axis = 0; axis < 3; ++axis) {
            int side = corner >> axis & 1;
            weight *= side ? axes[axis].share : 1 - axes[axis].share;
            inside &= axes[axis].inside[side];
            index[axis] = to<u64>(axes[axis].index[side]);
        }
        Mask counting = where(weight != 0);
        inside &= counting;
        Lanes<u64> addresses = object.data + (index[2] * object.size[1] + index[1]) * object.pitch +
                               index[0] * (object.channels * object.channel_bytes);
        for (u32 channel = 0; channel < object.channels; ++channel, addresses += object.channel_bytes) {
            bool is_float = object.kind == TextureObject::floating || object.normalizes_values;
            f32 color = object.border_color[channel];
            Lanes<u32> bits = is_float ? __builtin_bit_cast(u32, color) : u32(s32(color));
            if (inside) bits = select(inside, channel_at(warp, inside, site, object, addresses), bits);
            Lanes<u32>& sum = result.part[channel];
            sum = count ? select(counting, Lanes<u32>(Floats(sum) + weight * Floats(bits)), sum) : bits;
        }
    }
    return result;
}

// The face that a direction points to, and the place on it from 0 to 1.
Integers to_cube_face(Floats (&at)[3]) {
    auto [x, y, z] = at;
    Floats along_x = __builtin_elementwise_abs(x), along_y = __builtin_elementwise_abs(y);
    Floats longest = maximum(maximum(along_x, along_y), __builtin_elementwise_abs(z));
    Mask is_z = where(__builtin_elementwise_abs(z) == longest), is_y = where(along_y == longest) & ~is_z;
    Mask is_negative = where(select(is_z, z, select(is_y, y, x)) < 0);
    Floats sign = select(is_negative, Floats(-1), Floats(1));
    at[0] = (select(is_z, sign * x, select(is_y, x, -sign * z)) / longest + 1) / 2;
    at[1] = (select(is_y, sign * z, -y) / longest + 1) / 2;
    return select(is_z, Integers(4), select(is_y, Integers(2), Integers(0))) +
           select(is_negative, Integers(1), Integers(0));
}

bool has_layers(Geometry geometry) {
    return geometry == Geometry::a1d || geometry == Geometry::a2d || geometry == Geometry::acube;
}

int dimensions_of(Geometry geometry) {
    return geometry == Geometry::d3 ? 3 : geometry == Geometry::d1 || geometry == Geometry::a1d ? 1 : 2;
}

Channels sample_one(Warp& warp, Mask lanes, Site site, const TextureObject& object, Geometry geometry, bool has_floats,
                    const Coordinates& coordinates) {
    const Lanes<u32>* given = coordinates.part + has_layers(geometry);
    Axis axes[3] = {Axis::at(0), Axis::at(0), Axis::at(0)};
    if (!has_floats) { // as `tex1Dfetch` has it: what lies outside is 0
        axes[0] = {{Integers(given[0])}, {where(given[0] < object.size[0])}, 0};
        Channels fetched = filtered(warp, lanes, site, object, axes, 0);
        for (Lanes<u32>& channel : fetched.part)
            channel = select(axes[0].inside[0], channel, Lanes<u32>(0));
        return fetched;
    }
    Floats at[3] = {Floats(given[0]), Floats(given[1]), Floats(given[2])};
    bool is_cube = geometry == Geometry::cube || geometry == Geometry::acube;
    Integers layer =
        has_layers(geometry) ? within(Integers(coordinates.part[0]), object.size[2] / (is_cube ? 6 : 1)) : 0;
    axes[2] = Axis::at(is_cube ? 6 * layer + to_cube_face(at) : layer);
    int count = dimensions_of(geometry);
    for (int axis = 0; axis < count; ++axis) {
        Floats position = at[axis] * (is_cube || object.has_normalized_coordinates ? object.size[axis] : 1);
        auto addressing = is_cube ? TextureObject::clamp : object.addressing[axis];
        axes[axis] = Axis::at(position, object.size[axis], addressing, object.interpolates);
    }
    return filtered(warp, lanes, site, object, axes, object.interpolates ? count : 0);
}

} // namespace

Channels sample(Warp& warp, Mask active, Site site, const Lanes<u64>& handles, Geometry geometry, bool has_floats,
                const Coordinates& coordinates) {
    Channels result = {};
    for (Mask same; active; active &= ~same) {
        u64 handle = elements(handles)[first_lane(active)];
        same = active & where(handles == handle);
        Channels own =
            sample_one(warp, same, site, object_at(warp, same, site, handle), geometry, has_floats, coordinates);
        for (int i = 0; i < 4; ++i)
            result.part[i] = select(same, own.part[i], result.part[i]);
    }
    return result;
}

SurfaceCells find_in_surface(Warp& warp, Mask active, Site site, const Lanes<u64>& handles, Geometry geometry,
                             Outside outside, u32 size, const Coordinates& coordinates) {
    SurfaceCells cells = {};
    for (int lane : LanesOf{active}) {
        const TextureObject& object = object_at(warp, 1u << lane, site, elements(handles)[lane]);
        s64 at[3] = {0, 0, has_layers(geometry) ? s32(elements(coordinates.part[0])[lane]) : 0};
        for (int axis = 0; axis < dimensions_of(geometry); ++axis)
            at[axis] = s32(elements(coordinates.part[axis + has_layers(geometry)])[lane]);
        s64 last[3] = {s64(object.pitch) - size, object.size[1] - 1, object.size[2] - 1};
        bool is_inside = true;
        for (int axis = 0; axis < 3; ++axis) {
            if (outside == Outside::clamp) at[axis] = minimum(maximum(at[axis], 0l), last[axis]);
            is_inside &= 0 <= at[axis] && at[axis] <= last[axis];
        }
        if (!is_inside && outside == Outside::trap)
            fail(warp, 1u << lane, {Kind::outside_surface, {site}, {NO_SITE}, .operands = {at[0], at[1]}});
        cells.addresses[lane] = object.data + (at[2] * object.size[1] + at[1]) * object.pitch + at[0];
        cells.inside |= Mask(is_inside) << lane;
    }
    return cells;
}
