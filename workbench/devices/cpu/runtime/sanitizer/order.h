// Which earlier accesses a thread is sure to come after.
//
// Barriers, named ones too, and `__syncwarp` are followed exactly. For fences, a vector clock would need a number for
// each pair of threads; instead a thread has one time, the latest fence that it has heard of through an atomic. It is
// taken to know of every fence up to then. That can hide a race, and never invents one.
#pragma once

#include "shadow.h"

struct WarpHistory {
    // Lanes that stored to a cell the value that another thread stored too.
    struct Agreement {
        const Record* cell;
        Time time;
        Mask lanes;
    };
    static constexpr u32 AGREEMENTS = 64;

    Time synchronized;        // when all lanes last met
    Time partly_synchronized; // when some did
    Time heard[WARP];         // of which fence each lane knows
    Time announced[WARP];     // which fence an atomic of each lane would pass on
    u32 agreement_count;
    Agreement agreements[AGREEMENTS];
    Time met[WARP][WARP]; // up to when each lane knows each other's accesses
    Time knows[WARP];     // up to when the warp knows each other warp's, by way of named barriers
};

// What the warps that have arrived at a named barrier know.
struct NamedArrivals {
    Time knows[WARP], heard, announced;
};

struct BlockHistory {
    struct Read {
        Lanes<u32> addresses;
        Warp* warp;
        Time time;
        Access access;
        Mask active;
    };

    struct LaunchHistory* launch;
    bool only_reading; // nothing has written to shared memory since the barrier
    List<Read> postponed;
    Time start, barrier;
    Time ordered[2]; // the latest barrier that ordered global memory, and shared memory
    Site barrier_site;
    u32 warp_count;
    u32 first_new_warning; // those from here on have yet to learn which barrier follows them
    Shadow shared[SHARED_SLOTS];
    NamedArrivals named[NAMED_BARRIERS];
    WarpHistory warps[];
};

// Each core has its own, with a time of its own, and they share `global`. A record of another core's is then misread,
// which matters only where speculation.h finds an overlap anyway.
struct alignas(64) LaunchHistory {
    // A stretch of time in which one block ran.
    struct Turn {
        Time time;
        u64 block : 63, is_last : 1;
    };

    struct Fence {
        Time time;
        u64 block;
        Time barrier;      // the block's accesses before this are covered,
        Time synchronized; // and the warp's before this,
        Mask lanes;        // and all of these lanes'
        u16 warp;
        bool within_block;
        Time heard;
    };

    Time now, start;
    List<Turn> turns;
    List<Fence> fences;
    Shadow* global; // by slot
    u64 end_block;  // of the latest run
    u64 grid_arrivals;
    Time grid_arriving, grid_passed;

    const Turn& turn_at(Time time) const { return turns.after(time)[-1]; }
};

// What settles most questions at once. A record is harmless if it is from before `oldest`, or from after
// `turn` and either from before `barrier` or the thread's own.
struct RaceFilter {
    Record oldest, turn, barrier;

    INLINE RaceFilter(const BlockHistory& block, bool in_shared)
        : oldest(record_at(in_shared ? block.start : block.launch->start)),
          turn(in_shared ? oldest : record_at(block.launch->turns.last().time)),
          barrier(record_at(block.ordered[in_shared])) {}

    INLINE bool settles(Record earlier, Record own) const {
        return earlier < oldest || (earlier >= turn && (earlier < barrier || thread_of(earlier ^ own) == 0));
    }

    // The lanes for which it does not. No record has its top bit set, and AVX2 compares only signed numbers.
    template <int N>
    INLINE Mask open(Lanes<Record, N> earlier, Lanes<Record, N> own) const {
        Lanes<s64, N> record = Lanes<s64, N>(earlier);
        auto is_known = (record < s64(barrier)) | (((earlier ^ own) & THREAD_BITS) == 0);
        return where(~(record < s64(oldest)) & ((record < s64(turn)) | ~is_known));
    }
};

// Records the postponed reads.
void record_postponed_reads(BlockHistory& block);

// For what the filter leaves open.
bool comes_after(const Warp& warp, int lane, Record earlier, bool in_shared);

// The two halves of an atomic or volatile access: hearing of fences, and passing them on.
void acquire(Warp& warp, int lane, const Region& region, Shadow& shadow, u64 cell);
void release(Warp& warp, int lane, const Region& region, Shadow& shadow, u64 cell);
