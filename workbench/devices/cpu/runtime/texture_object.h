// What the handle of a texture or surface points to, in device memory. A program's runtime fills it in.
#pragma once

struct TextureObject {
    enum Kind : unsigned { signed_integer, unsigned_integer, floating }; // as `cudaChannelFormatKind`
    enum Addressing : unsigned { wrap, clamp, mirror, border };          // as `cudaTextureAddressMode`

    unsigned long data, pitch;
    unsigned size[3]; // in texels, and at least 1; the last counts layers and faces too
    unsigned channels, channel_bytes;
    Kind kind;
    Addressing addressing[3];
    unsigned interpolates, has_normalized_coordinates, normalizes_values;
    float border_color[4];
};
