// The table of observers, and the functions in `events` that tell a launch's observers of an event.
//
// The table is a type, so an event that no observer wants compiles to nothing, and any other to a test of one bit.
#pragma once

#include "counters.h"
#include "sanitizer/footprints.h"
#include "sanitizer/meeting_checker.h"
#include "sanitizer/race_checker.h"
#include "sanitizer/speculation.h"
#include "sanitizer/value_checker.h"
#include "tracer.h"

// Bit i of a set of observers stands for the i-th in the table.
template <class... All>
struct ObserverTable {
    template <class One>
    static constexpr u32 bit() {
        constexpr bool matches[] = {__is_same(One, All)...};
        u32 index = 0;
        while (!matches[index])
            ++index;
        return 1u << index;
    }

    static constexpr bool need_blocks_in_order(u32 set) {
        return ((All::NEEDS_BLOCKS_IN_ORDER && set & bit<All>()) || ...);
    }

    template <class Call>
    static INLINE void each(u32 set, Call call) {
        ((set & bit<All>() ? call(All{}) : void()), ...);
    }
};

// To add an observer, name it here and in abi.py's `Observers`. The first sees memory before any other changes it.
using Observers = ObserverTable<Speculation, RaceChecker, Counters, ValueChecker, MeetingChecker, Footprints, Tracer>;

namespace events {

#define EVENT(name, Subject, set)                                                                                      \
    template <class... Arguments>                                                                                      \
    INLINE void name(Subject& subject, const Arguments&... arguments) {                                                \
        Observers::each(subject.set,                                                                                   \
                        [&](auto observer) __attribute__((always_inline)) { observer.name(subject, arguments...); });  \
    }
EVENT(launch_starts, LaunchState, observers)
EVENT(launch_ends, LaunchState, observers)
EVENT(attach, Core, observers)
EVENT(detach, Core, observers)
EVENT(block_starts, Core, observers)
EVENT(block_resumes, Core, observers)
EVENT(block_ends, Core, observers)
EVENT(barrier_opens, Core, observers)
EVENT(barrier_reached, Warp, core->observers)
EVENT(named_barrier_reached, Warp, core->observers)
EVENT(named_barrier_opens, Core, observers)
EVENT(region_renewed, Warp, core->observers)
EVENT(frame_opens, Warp, core->observers)
EVENT(lanes_meet, Warp, core->observers)
EVENT(work_group_call, Warp, core->observers)
EVENT(local_access, Warp, core->observers)
EVENT(lane_prints, Warp, core->observers)
EVENT(copy_starts, Warp, core->observers)
EVENT(warp_synchronizes, Warp, core->observers)
EVENT(fence, Warp, core->observers)
EVENT(access, Warp, core->observers)
EVENT(uniform_access, Warp, core->observers)
EVENT(request, Warp, core->observers)
EVENT(basic_block, Warp, core->observers)
EVENT(branch_reached, Warp, core->observers)
EVENT(branch_taken, Warp, core->observers)
EVENT(trace_mark, Warp, core->observers)
EVENT(lanes_shuffle, Warp, core->observers)
EVENT(variable_begins, Warp, core->observers)
#undef EVENT

} // namespace events
