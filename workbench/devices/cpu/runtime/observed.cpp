#include "observed.h"

#include "atomics.h"

[[gnu::noinline, gnu::flatten]] void resolve_and_notify(Warp& warp, AddressGroup& group, const ObservedLanes& lanes,
                                                        const AccessEvent& event) {
    const Access& access = event.access;
    group.addresses = lanes.addresses;
    resolve(warp, group, lanes.active, lanes.bias,
            {access.offset, access.offset + access.size, access.size, bool(lanes.flags & WRITES)});
    events::access(warp, group, event);
}

void notify_of_atomic(Warp& warp, AddressGroup& group, AccessEvent event, Mask failed) {
    Mask active = group.active;
    if ((group.active = active & ~failed)) events::access(warp, group, event);
    event.flags &= ~WRITES;
    if ((group.active = active & failed)) events::access(warp, group, event);
    warp.stored[0] = 0;
}

[[gnu::noinline]] void notify_of_uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
    events::uniform_access(warp, address, active, event);
}

template <class T, int N>
void notify_of_request(Warp& warp, Mask active, Site site, const Lanes<T, N>& base, u64 bias, u32 size, Verb verb) {
    if constexpr (N == 1)
        events::request(warp, active, site, Lanes<u64>(u64(base[0])), bias, size, verb);
    else
        events::request(warp, active, site, to<u64>(base), bias, size, verb);
}
template void notify_of_request<u32, 1>(Warp&, Mask, Site, const Lanes<u32, 1>&, u64, u32, Verb);
template void notify_of_request<u64, 1>(Warp&, Mask, Site, const Lanes<u64, 1>&, u64, u32, Verb);
template void notify_of_request<u32, WARP>(Warp&, Mask, Site, const Lanes<u32>&, u64, u32, Verb);
template void notify_of_request<u64, WARP>(Warp&, Mask, Site, const Lanes<u64>&, u64, u32, Verb);
