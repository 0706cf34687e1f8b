// The events of a launch. An observer derives from `Observer`, and hides the functions for those that it wants.
#pragma once

#include "memory.h"

enum AccessFlags : u8 {
    WRITES = 1,
    VOLATILE = 2,
    ATOMIC = 4,
    BLOCK_SCOPE = 8, // an atomic that is one only among the threads of a block
    READS = 16,
    IS_TICKET = 32, // an atomic whose result may tell its thread that all others have been there
    COMPARES = 64,  // a compare-and-swap, which writes only where it succeeds
    COPIES = 128,   // a store of a whole struct or vector, or an exchange: what it stores need not be defined
};

// What a request does. For a combined update, the assembler has one lane do the atomic for its warp.
enum class Verb : u8 { load, constant_load, store, update, combined_update };

// The lanes of what an atomic found, and of what it left.
struct Update {
    const void *found, *left;
};

// A load or store that is about to happen, or an atomic that just has.
struct AccessEvent {
    Access access;
    u8 flags;
    u8 part_size;       // less than the access's size if it is a vector such as float4
    const void* values; // of a store: the lanes of each part
    const Update* update;
};

enum class Happening : u8;

struct Observer {
    // If any observer of a launch sets this, its blocks run on one core and in order, unless it is speculative.
    static constexpr bool NEEDS_BLOCKS_IN_ORDER = false;

    static void launch_starts(LaunchState&) {}
    static void launch_ends(LaunchState&) {}

    // A core is observed from `attach` until `detach`, which may come in the middle of a block.
    static void attach(Core&, u32 /* warp_count */) {}
    static void detach(Core&) {}

    static void block_starts(Core&) {}
    static void block_resumes(Core&) {}
    static void block_ends(Core&) {}
    static void barrier_reached(Warp&, Mask /* active */, Site) {}
    static void barrier_opens(Core&, Site) {}
    static void named_barrier_reached(Warp&, Mask /* active */, Site, u32 /* name */) {}
    static void named_barrier_opens(Core&, u32 /* name */, u32 /* a bit for each warp that has waited */) {}

    // A slot of the heap holds a new block.
    static void region_renewed(Warp&, const Region&) {}

    // The events below come from a kernel's own code, and only if it was translated with them (translate/emit.py).

    // A function begins, whose local memory starts at this address.
    static void frame_opens(Warp&, u64 /* start */) {}

    // Each active lane names the lanes that it waits for: at any `_sync` intrinsic, and then at a `__syncwarp`.
    static void lanes_meet(Warp&, Mask /* active */, Site, const Lanes<u32>& /* members */) {}
    static void warp_synchronizes(Warp&, Mask /* active */, const Lanes<u32>& /* members */) {}
    static void fence(Warp&, Mask /* active */, bool /* within_block */) {}

    // One of OpenCL's builtins that every work-item of a work-group must call.
    static void work_group_call(Warp&, Mask /* active */, Site) {}

    // An access whose addresses have been resolved to memory: each lane's own, or one for all active lanes.
    static void access(Warp&, const AddressGroup&, const AccessEvent&) {}
    static void uniform_access(Warp&, u64 /* address */, Mask /* active */, const AccessEvent&) {}

    // The same where the compiler knows that the one address is in local memory.
    static void local_access(Warp&, u64 /* address */, Mask /* active */, const AccessEvent&) {}

    // `printf` reads an argument or a string.
    static void lane_prints(Warp&, int /* lane */, u64 /* address */, Access) {}

    // An asynchronous copy to shared memory begins. It ends as a store.
    static void copy_starts(Warp&, Mask /* active */, const Lanes<u64>& /* destinations */, u32 /* size */) {}

    // A warp's request to memory, at `addresses + bias`, before anything has been checked.
    static void request(Warp&, Mask /* active */, Site, const Lanes<u64>& /* addresses */, u64 /* bias */,
                        u32 /* size */, Verb) {}

    static void basic_block(Warp&, Mask /* active */, u32 /* number */, u32 /* instructions */) {}

    // Some lanes reach the condition of an `if`, a `switch` or a loop; and some of those enter its body.
    static void branch_reached(Warp&, Mask /* active */, Site, u32 /* branch */) {}
    static void branch_taken(Warp&, Mask /* taken */, Site, u32 /* branch */) {}

    // Only a traced kernel sends these, which tracer.h explains.
    static void trace_mark(Warp&, Mask /* active */, Happening, u32 /* number */, u64 /* address */) {}
    static void lanes_shuffle(Warp&, Mask /* active */, const Lanes<u32>& /* sources */) {}
    static void variable_begins(Warp&, Mask /* active */, u32 /* number */, u64 /* address */, u32 /* size */) {}
};
