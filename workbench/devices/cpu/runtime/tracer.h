// The observer behind a trace. Runs repeat exactly, so it keeps only what one question asks for.
#pragma once

#include "events.h"

enum class Happening : u8 {
    access,
    segment,  // the warp begins a stretch of code; translate/segments.py says what each does
    choice,   // the lanes in which a selection takes its first operand
    exchange, // the payload has the lane that each lane's shuffle reads
    line,     // this and the next three are the marks of toolchain/ir/steps.py
    variable,
    enter,
    leave,
    barrier, // one has opened
};

// The payload of an access has the lanes' addresses if it `lists_addresses`, then their values, and for an atomic
// then the values that it found.
struct TraceRecord {
    u64 time; // of a write: how many its warp has made to the same kind of memory, shared or global
    u64 block;
    u64 address; // lane 0's, whether or not that is active
    s32 stride;  // from one lane's address to the next
    u32 number;  // of a site, a segment, a mark, a variable or a function
    Mask active;
    u32 payload;
    Happening kind;
    u8 flags, warp, size;
    bool lists_addresses;
    bool has_one_value; // which stands for all lanes
};

struct Watch {
    static constexpr u64 ANY_BLOCK = ~0ul;

    u64 block;      // no other is watched
    u64 start, end; // the accesses to these addresses are recorded, or counted if there are `counts`
    u32 warps;      // a bit for each warp of the block of which all is recorded
    bool wants_local_reads;
    u8 verbs;    // READS, WRITES or both
    u32 unit;    // the bytes that share one count
    u32* counts; // of the accesses that cover a unit's first byte
    u64* last;   // the number in the grid of the last thread to touch a unit, plus one
    TraceRecord* records;
    char* payload;
    u64 capacity; // in bytes, of the two together

    u64 record_count, payload_size;
    bool is_cut; // then the launch was ended when they were full
};

struct Tracer : Observer {
    static constexpr bool NEEDS_BLOCKS_IN_ORDER = true;

    static void block_starts(Core& core);
    static void barrier_opens(Core& core, Site);
    static void named_barrier_opens(Core& core, u32, u32) { barrier_opens(core, NO_SITE); }
    static void access(Warp& warp, const AddressGroup& group, const AccessEvent& event);
    static void uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event);

    static INLINE void local_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
        if (is_recorded(warp)) uniform_access(warp, address, active, event);
    }

    static INLINE void trace_mark(Warp& warp, Mask active, Happening kind, u32 number, u64 address) {
        if (is_recorded(warp)) record_mark(warp, active, kind, number, address);
    }

    static INLINE void lanes_shuffle(Warp& warp, Mask active, const Lanes<u32>& sources) {
        if (is_recorded(warp)) record_shuffle(warp, active, +sources);
    }

    // A variable begins. Unless its `size` is 0 it has a value, which is recorded as if it were stored now.
    static INLINE void variable_begins(Warp& warp, Mask active, u32 number, u64 address, u32 size) {
        if (is_recorded(warp)) record_variable(warp, active, number, address, size);
    }

private:
    static INLINE bool is_recorded(const Warp& warp) { return warp.core->recorded_warps >> warp.number & 1; }
    static void record_mark(Warp& warp, Mask active, Happening kind, u32 number, u64 address);
    static void record_shuffle(Warp& warp, Mask active, const Lanes<u32>& sources);
    static void record_variable(Warp& warp, Mask active, u32 number, u64 address, u32 size);
};
