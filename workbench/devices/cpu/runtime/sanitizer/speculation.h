// The observer that lets the sanitizer use all cores. Each core checks its own blocks as usual, and this one notes
// which bytes it touches. If two cores have shared a byte that one wrote, or anything was found, the launch is in
// *doubt*: its writes are undone, and it runs again on one core. So what is reported never depends on the cores'
// timing.
#pragma once

#include "../events.h"

struct Speculation : Observer {
    static void launch_starts(LaunchState& launch);
    static void access(Warp& warp, const AddressGroup& group, const AccessEvent& event);
    static void uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event);
};

// Both concern all runs since the launch's first block.
extern "C" int have_cores_overlapped();
extern "C" void end_speculation(LaunchState* launch, bool undoes);
