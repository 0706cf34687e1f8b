// What Python and the runtime exchange. abi.py mirrors these layouts, and has them checked at compile time.
#pragma once

#include "lanes.h"

// A kernel never sees a real address. The top bits of one name its allocation, so a bounds check is a
// shift and a comparison, and an overrun cannot land in a neighbour unnoticed.
constexpr int SLOT_SHIFT = 40;
constexpr u64 SHARED_WINDOW = 1ul << SLOT_SHIFT; // within it, the top byte of 32 bits names the variable
constexpr u64 LOCAL_WINDOW = 2ul << SLOT_SHIFT;  // within it, the bits from LOCAL_SHIFT name an array, if any
constexpr int SHARED_SHIFT = 24;
constexpr int LOCAL_SHIFT = 28;
constexpr u32 SHARED_SLOTS = 256;
constexpr u32 GRID_SLOT = 4; // the counter by which cooperative groups synchronise a grid
constexpr u32 LOCAL_START = 1u << 27;
constexpr u32 LOCAL_BYTES = 512 << 10; // for each thread, as on a GPU
constexpr u32 RESIDENT_WARPS = 16384;  // that can wait for each other; twice as many as an H100 holds
constexpr u32 FIRST_HEAP_SLOT = 1 << 20, HEAP_SLOTS = 1 << 19; // each block that a kernel allocates has one

constexpr u64 slot_start(u64 slot) { return (slot << SLOT_SHIFT) + (1ul << 39) + (slot % 61 << 32); }

struct Region {
    u64 start;
    u64 size;
    u64 writable_size; // `size`, or 0
    char* data;        // of a shared variable, its offset in the block's memory until a core takes it over
    bool written;
    bool watched;       // the sanitizer records its reads; otherwise it does so from the first write
    bool has_footprint; // the launch lists which of its bytes it touches
    u8* defined;        // for each byte, whether it has been written; null if all have
    u8* touched;        // when counting: for each sector, whether it has been read; then the same for writing
    u32* stamps;        // when counting: for each sector, its atomics; then for each core, when it last read it
};

// The index of an instruction, which Python turns back into a line.
using Site = u32;
constexpr Site NO_SITE = ~0u;

enum class Kind : u32 {
    none,
    // These end the launch.
    out_of_bounds,
    misaligned,
    read_only,
    bad_index,
    assertion,
    trap,
    stack_overflow,
    bad_call,
    barrier_divergence,
    warp_divergence,
    partial_warp,
    grid_divergence,
    local_atomic,
    stuck_barrier,
    bad_free,
    bad_handle,
    outside_surface,
    // These do not.
    race,
    uninitialized,
    unset_variable,
    awaited_copy,
    idle_lane,
    caller_not_named,
    named_lane_absent,
    work_item_absent,
    overflow,
};

// One thread's part in a finding.
struct Witness {
    static constexpr int REACH = 7;

    Site site;
    u32 thread;
    u64 block;
    bool writes, atomic;
    // Who else does the same to the cells around, from REACH cells before: the thread plus one, or 0.
    u16 neighbours[2 * REACH + 1];
};

struct Finding {
    Kind kind;
    Witness own, other;
    u64 address, size;
    s64 operands[2]; // what else its kind needs, such as an index and its limit; see report/findings.py
    Site barrier_before, barrier_after;
    u64 count;
    char text[256];
};

// How a launch touched some bytes. A signal is a volatile or atomic load or store, which is meant to be seen early.
enum class Touch : u8 { read = 1, write = 2, update = 4, signal = 8 };

struct Span {
    u64 start, end;
    u8 touches; // a set of `Touch`
};

struct Warp;

// See counters.h. All is 0 unless the launch is being profiled.
struct Counting {
    // A share of each for every core, and one more for the grid's first block, which is often unlike the others.
    u64* passes; // for each basic block: by warps, and by lanes
    struct SiteCounts* sites;
    struct CoreCounts* cores;
    u32 pass_count, site_count;
    u64 blocks; // how many of the grid's run
};

struct HeapBlock {
    u64 size, offset;
    u32 next_freed;
    bool is_users, is_freed;
};

// It lasts from launch to launch. All but the first six fields and `end` start as 0.
struct Heap {
    char* memory;
    u8* defined;       // for each byte of that
    Region* regions;   // by slot: the running launch's, and from FIRST_HEAP_SLOT the blocks'
    HeapBlock* blocks; // from FIRST_HEAP_SLOT
    u64 capacity;      // of `memory`
    u64 limit, used;   // as the user counts bytes
    u64 end;           // of all that has been given out
    u64 spare[64];     // by size class, the offset of a freed block
    u32 other_region_count, block_count;
    u32 freed_count, first_freed, last_freed; // a queue of blocks
};

// Its parameters follow it.
struct ChildLaunch {
    u64 kernel, stream;
    u32 grid[3], block[3];
    u32 shared_bytes, parameter_bytes;
    Site site;
};

struct LaunchState {
    void (*kernel)(Warp&, Mask, const char* parameters);
    u32 grid[3];
    u32 block[3];
    const char* parameters;
    Region* regions; // by slot; the last is empty, and stands for all higher slots
    u32 region_count;
    u32 shared_count;
    const Region* shared; // from slot 1
    u32 shared_bytes;
    u32 zeroed_shared_bytes; // the first of those
    u32 dynamic_shared_bytes;
    u32 cores;
    u32 output_capacity;  // 0 drops what the kernel prints
    char* output;         // records: the block as u64, the length as u32, the text
    u64* progress;        // counts finished blocks, where the notebook's process can see it
    u32 observers;        // a set of those in observers.h
    s64 work_left;        // the sanitizer's budget
    s64 work_kept;        // no block is begun once the budget is down to this
    u64 first_block;      // the earlier ones have run already
    u64 end_block;        // this one and later ones begin only while an earlier one waits for them
    bool lets_warps_meet; // whole warps at different barriers meet, as on the hardware
    bool is_order_free;   // no block depends on another
    bool is_speculative;  // the sanitizer uses all cores; see sanitizer/speculation.h
    Counting counting;
    Heap* heap;          // null until a kernel allocates
    struct Watch* watch; // see tracer.h

    u64 output_size; // may exceed the capacity, which means that the rest was cut
    f64 seconds;
    bool is_out_of_work;     // then the blocks that had begun were finished, and the others are left to another run
    bool has_finished_block; // only in a grid that synchronises
    bool is_in_doubt;        // a speculation has failed
    u64 observed_blocks;     // those that the observers followed to their end
    Finding fault;           // of the lowest block that had one
    bool is_fault_count_complete;
    u32 warning_count;
    Finding* warnings;
    u64 span_count;
    const Span* footprint;
    const char* children; // records of `ChildLaunch`
    u64 children_size;
};

INLINE u64 grid_size(const LaunchState& launch) { return u64(launch.grid[0]) * launch.grid[1] * launch.grid[2]; }

// The slots that a table of regions has, the empty one at its end among them.
INLINE u32 slot_count(const LaunchState& launch) {
    return launch.heap ? FIRST_HEAP_SLOT + HEAP_SLOTS + 1 : launch.region_count;
}

extern "C" void run_launch(LaunchState* launch);
