// Reads from textures, and accesses to surfaces. Their texels are checked and observed as any global memory is.
#pragma once

#include "observed.h"

enum class Geometry { d1, d2, d3, a1d, a2d, cube, acube };

// The bits of the coordinates, as PTX orders them: a layer comes first.
using Coordinates = Parts<Lanes<u32>, 4>;
using Channels = Parts<Lanes<u32>, 4>;

Channels sample(Warp& warp, Mask active, Site site, const Lanes<u64>& handles, Geometry geometry, bool has_floats,
                const Coordinates& coordinates);

enum class Outside { trap, clamp, zero };

struct SurfaceCells {
    Lanes<u64> addresses;
    Mask inside;
};

// The first coordinate within a layer counts bytes.
SurfaceCells find_in_surface(Warp& warp, Mask active, Site site, const Lanes<u64>& handles, Geometry geometry,
                             Outside outside, u32 size, const Coordinates& coordinates);

template <class T, int N>
Parts<Lanes<T>, N> read_surface(Warp& warp, Site site, const SurfaceCells& cells) {
    Parts<Lanes<T>, N> values = {};
    if (cells.inside) values = read<T, N>(warp, cells.inside, site, cells.addresses);
    for (int i = 0; i < N; ++i) {
        values.part[i] = select(cells.inside, values.part[i], Lanes<T>(0));
        use_value(warp, cells.inside, site, take(warp.loaded[i]), Use::sample);
    }
    return values;
}

template <class T, int N>
void write_surface(Warp& warp, Site site, const SurfaceCells& cells, const Parts<Lanes<T>, N>& values) {
    if (cells.inside) write<T, N>(warp, cells.inside, site, cells.addresses, values);
}
