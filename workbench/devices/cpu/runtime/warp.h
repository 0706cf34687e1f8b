// A running warp, and the ways in which it can wait, fail or call.
#pragma once

#include "processor.h"
#include "taint.h"

struct BarrierCount {
    u32 threads, votes;
};

// The values of OpenCL's fence flags. CUDA's barriers order both.
enum Fenced : u32 { SHARED_MEMORY = 1, GLOBAL_MEMORY = 2 };

// A processor core, and the block that it is running.
struct Core {
    LaunchState* launch;
    u32 number;
    u32 block_index[3];
    u64 block;
    u32 last_region;
    u32 observers;         // the launch's, or 0 once they have been detached
    BarrierCount released; // by the latest barrier
    s64* work_left;        // the launch's, or in a speculative run the share that this core has taken
    Region* regions;
    Region shared[SHARED_SLOTS];
    u32 fenced; // the memories that the next barrier orders, as a set of `Fenced`
    // What the observers keep. Each is null unless its observer is attached.
    struct BlockHistory* history;
    struct BlockValues* values;
    struct BlockMeetings* meetings;
    u32 recorded_warps; // when tracing: a bit for each
    u32 first_stamp;    // when counting: the block's; all earlier blocks of this core have lower ones
};

// A copy of a block's place in its grid, which the compiler knows that no store changes.
struct BlockPlace {
    u32 block_index[3], block_size[3], grid_size[3];

    INLINE explicit BlockPlace(const Core& core) {
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            block_index[axis] = core.block_index[axis];
            block_size[axis] = core.launch->block[axis];
            grid_size[axis] = core.launch->grid[axis];
        }
    }
};

// Lanes that went through a meeting point without some others of their warp.
struct PartialArrival {
    Mask present, absent;
    Site site;
};

// A local array whose addresses name it.
struct LocalArray {
    u32 offset, size;
    Site site;
};

struct Warp {
    static constexpr u32 MOST_ARRAYS = 64, PREFETCH_SLOTS = 32, MOST_BRANCHES = 64;

    Lanes<u32> thread_index[3];
    FiberContext context;
    Core* core;
    u32 number;
    Mask lanes;         // those that exist: the last warp of a block may be partial
    Mask waiting_lanes; // when they run one after the other: those that have not begun
    char* local;        // the lanes' stacks, interleaved word by word
    u32 local_size, array_count;
    const char* stack_limit;
    Site caller; // the latest call in the user's own code, which answers for what a library does
    PartialArrival at_barrier, at_exchange;
    Taint loaded[8], stored[8]; // of each part of the access in hand; whoever reads one clears it
    struct Copies* copies;
    BarrierCount released;                // by its latest named barrier
    char* prefetch_state[PREFETCH_SLOTS]; // where each place in the kernel was last time
    LocalArray arrays[MOST_ARRAYS];
    Mask at_branch[MOST_BRANCHES]; // when counting: the lanes that have come to a condition
    u64 length;                    // when counting: the instructions that it has run,
    u32 loads;                     // and its loads from global memory
    u64 writes[2];                 // when tracing: to global memory, and to shared memory
};

// Ends the warp. The block's others go on until they have to wait, so that all faulting threads are counted.
[[noreturn, gnu::cold]] void fail(Warp& warp, Mask lanes, Finding fault);
[[noreturn, gnu::cold]] void fail(Warp& warp, Mask lanes, Kind kind, Site site, Site other_site = NO_SITE);

// Runs a kernel's lanes one after the other; `lanes` has no gaps. If one fails, the runner calls the kernel again for
// the rest.
template <class Body>
INLINE void lane_by_lane(Warp& warp, Mask lanes, Body body) {
    for (int lane = first_lane(lanes), end = last_lane(lanes); lane <= end; ++lane) {
        warp.waiting_lanes = lanes & ~1u << lane;
        body(1u << lane);
    }
}

// Waits for the block's other warps. Returns how many threads arrived, and how many of them in `votes`.
const FiberContext* arrive(Warp& warp, Mask active, Site site, Mask votes);
INLINE BarrierCount barrier(Warp& warp, Mask active, Site site, Mask votes = 0) {
    switch_fiber(&warp.context, arrive(warp, active, site, votes));
    return warp.core->released;
}

// A barrier with a number, which opens once `threads` have arrived, or with 0 all that have not exited.
constexpr u32 NAMED_BARRIERS = 16;
BarrierCount named_barrier(Warp& warp, Mask active, Site site, u32 name, u32 threads, bool waits, Mask votes);

// Lets other warps run, since these lanes are waiting for memory to change.
void pause(Warp& warp, Mask active, Site site);

// Charges work to the sanitizer's budget. When that is used up, the block goes on without its observers.
[[gnu::cold]] void run_out_of_work(Warp& warp);
INLINE void spend(Warp& warp, s64 work) {
    if ((*warp.core->work_left -= work) < 0) run_out_of_work(warp);
}

// Gives a speculation up. In a run on all cores that ends the warp.
[[gnu::cold]] void doubt(Warp& warp);

u64 nanoseconds();

// `vprintf`, OpenCL's `printf` and `__assertfail`, in the calling convention of device functions.
void print(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* format, Lanes<u32>* arguments);
void print_with_status(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* format,
                       Lanes<u32>* arguments);
[[noreturn]] void fail_assertion(Warp& warp, Mask active, Site site, Lanes<u32>* condition);

// A function's share of local memory.
class Frame {
public:
    INLINE Frame(Warp& warp, Mask active, Site site, u32 size, u32 alignment)
        : warp(warp), previous(warp.local_size), arrays(warp.array_count),
          offset((previous + alignment - 1) & -alignment) {
        if (offset + size > LOCAL_BYTES || static_cast<char*>(__builtin_frame_address(0)) < warp.stack_limit)
            fail(warp, active, Kind::stack_overflow, site);
        warp.local_size = offset + size;
    }
    INLINE ~Frame() {
        warp.local_size = previous;
        warp.array_count = arrays;
    }
    INLINE u64 start() const { return LOCAL_START + offset; }

private:
    Warp& warp;
    u32 previous, arrays, offset;
};

// Arguments and results of calls are arrays of words, which the C++ compiler keeps in registers.

template <class T>
INLINE Lanes<T> get_argument(const Lanes<u32>* words, u32 offset) {
    if constexpr (sizeof(T) == 8)
        return to<u64>(words[offset / 4]) | to<u64>(words[offset / 4 + 1]) << 32;
    else
        return to<T>(words[offset / 4] >> offset % 4 * 8);
}

template <class T>
INLINE void set_argument(Lanes<u32>* words, u32 offset, Mask active, Lanes<T> value) {
    if constexpr (sizeof(T) == 8) {
        set_argument(words, offset, active, to<u32>(value));
        set_argument(words, offset + 4, active, to<u32>(value >> 32));
    } else {
        u32 shift = offset % 4 * 8, others = ~(u32(T(-1)) << shift);
        Lanes<u32>& word = words[offset / 4];
        word = select(active, (word & others) | to<u32>(value) << shift, word);
    }
}

template <class T>
INLINE Lanes<T, 1> kernel_parameter(const char* parameters, u32 offset) {
    T value;
    __builtin_memcpy(&value, parameters + offset, sizeof value);
    return value;
}

// A call through a pointer is one call for each function that a lane points to.
template <class Call>
INLINE void call_each(Warp& warp, Mask active, Site site, Lanes<u64> targets, Call call) {
    while (active) {
        u64 target = targets[first_lane(active)];
        Mask callers = active & where(targets == target);
        if (!call(target, callers)) fail(warp, callers, Kind::bad_call, site);
        active &= ~callers;
    }
}
