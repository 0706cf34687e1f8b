// Atomic operations. Only those on global memory need the processor's own: a block stays on one core.
#pragma once

#include "observed.h"

char* locate_atomic(Warp& warp, const AddressGroup& group, int lane, Access access);

// Tells the observers of an atomic that has happened. In the lanes that `failed` it only read.
void notify_of_atomic(Warp& warp, AddressGroup& group, AccessEvent event, Mask failed);

// Replaces each lane's cell with `change(cell, b, c)`, in the order of the lanes, and returns what each found.
template <class T, class Change>
OUT_OF_LINE Lanes<T> atomically(Warp& warp, const ObservedLanes& lanes, Access access, Lanes<T> b, Lanes<T> c,
                                Change change) {
    AddressGroup group;
    group.addresses = lanes.addresses;
    resolve(warp, group, lanes.active, lanes.bias, {access.offset, access.offset + access.size, access.size, true});
    alignas(Lanes<T>) T before[WARP] = {}, after[WARP];
    auto apply = [&, b = elements(b), c = elements(c)](T value, int lane) {
        using One = Lanes<T, 1>;
        return after[lane] = change(One(before[lane] = value), One(b[lane]), One(c[lane]))[0];
    };
    auto apply_all = [&](T* cell, Mask lanes) {
        for (T old = __atomic_load_n(cell, __ATOMIC_RELAXED);;) {
            T value = old;
            for (int lane : LanesOf{lanes})
                value = apply(value, lane);
            if (__atomic_compare_exchange_n(cell, &old, value, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) return;
        }
    };
    const u32* offsets = elements(group.offsets);
    auto cell_of = [offsets, data = group.data + access.offset](int lane) {
        return reinterpret_cast<T*>(data + offsets[lane]);
    };
    if (group.pattern < Pattern::spread) {
        for (int lane : LanesOf{group.active})
            apply_all(reinterpret_cast<T*>(locate_atomic(warp, group, lane, access)), 1u << lane);
    } else if (group.region->start < LOCAL_WINDOW) {
        for (int lane : LanesOf{group.active})
            *cell_of(lane) = apply(*cell_of(lane), lane);
    } else {
        for (Mask rest = group.active, same; rest; rest &= ~same) {
            same = rest & where(group.offsets == offsets[first_lane(rest)]);
            apply_all(cell_of(first_lane(rest)), same);
        }
    }
    Lanes<T> found = __builtin_bit_cast(Lanes<T>, before);
    if (warp.core->observers) {
        Update update = {before, after};
        Mask failed = lanes.flags & COMPARES ? where(found != b) : 0;
        notify_of_atomic(warp, group, {access, lanes.flags, sizeof(T), nullptr, &update}, failed);
    }
    return found;
}
