// Shadow memory: for each cell of an array, the accesses that a later one could race with.
#pragma once

#include "../support.h"
#include "race_checker.h"

// Time advances at each barrier, fence or change of block, and goes on from launch to launch. So a record
// is stale just by being old, and no shadow is ever cleared.
using Time = u64;

// From the top: the time, the site, how it accessed, and the thread within its block.
using Record = u64;
constexpr int FLAGS_SHIFT = 10, SITE_SHIFT = 14, TIME_SHIFT = 30;
constexpr Record THREAD_BITS = (1 << FLAGS_SHIFT) - 1;
constexpr u32 RECORDED_FLAGS = WRITES | VOLATILE | ATOMIC | BLOCK_SCOPE;

INLINE Record record_at(Time time) { return time << TIME_SHIFT; }
INLINE Time time_of(Record record) { return record >> TIME_SHIFT; }
INLINE Site site_of(Record record) { return u16(record >> SITE_SHIFT); }
INLINE u32 flags_of(Record record) { return record >> FLAGS_SHIFT & RECORDED_FLAGS; }
INLINE u32 thread_of(Record record) { return record & THREAD_BITS; }

// Fresh pages cost more than the tracking itself, so some stay from one launch to the next.
class Pool {
public:
    char* allocate(u64 bytes) {
        Lock lock(mutex);
        bytes = bytes + 63 & -64ul;
        if (!kept) kept = reserve(KEPT_BYTES, MADV_HUGEPAGE);
        if (used + bytes <= KEPT_BYTES) return kept + (used += bytes) - bytes;
        return mappings.add({reserve(bytes, MADV_HUGEPAGE), bytes}).start;
    }

    void reclaim() {
        for (auto [start, bytes] : mappings)
            munmap(start, bytes);
        mappings.size = used = 0;
    }

    void forget() {
        if (kept) madvise(kept, KEPT_BYTES, MADV_DONTNEED);
    }

private:
    static constexpr u64 KEPT_BYTES = 128 << 20;

    struct Mapping {
        char* start;
        u64 bytes;
    };

    char* kept;
    u64 used;
    List<Mapping> mappings;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};

inline Pool shadow_pool;
inline pthread_mutex_t shadow_mutex = PTHREAD_MUTEX_INITIALIZER; // for the shape of a shadow that cores share

// A cell is as large as the smallest access so far. Each plane is allocated when it is first needed.
struct Shadow {
    enum Plane {
        WRITER,  // the latest store
        FIRST,   // the oldest read or atomic that no later one is known to follow
        SECOND,  // the latest other one, or a store of the value that the cell has
        RELEASE, // the latest fence that an atomic on this cell has passed on
        PLANES
    };

    Record* planes[PLANES];
    u64 cells;
    u32 shift; // the logarithm of a cell's size

    INLINE Record get(Plane plane, u64 cell) const { return planes[plane] ? planes[plane][cell] : 0; }

    INLINE Record* need(Plane plane) {
        if (!planes[plane]) [[unlikely]]
            add(plane);
        return planes[plane];
    }

    INLINE bool fits(u32 access_size) const {
        return __atomic_load_n(&cells, __ATOMIC_ACQUIRE) && access_size >> shift;
    }

    // Makes cells no larger than an access. Records from before `oldest` are not worth their pages.
    // Returns false if that would move records which are `in_use` by other cores.
    [[gnu::noinline]] bool fit(u64 region_size, u32 access_size, Record oldest, bool in_use) {
        Lock lock(shadow_mutex);
        if (fits(access_size) || (cells && in_use)) return fits(access_size);
        u32 finer = __builtin_ctz(access_size);
        u64 count = region_size >> finer;
        for (Record*& plane : planes) {
            if (!plane) continue;
            Record* coarse = plane;
            plane = new_plane(count);
            for (u64 cell = 0; cell < cells << (shift - finer); ++cell)
                if (Record record = coarse[cell >> (shift - finer)]; record >= oldest) plane[cell] = record;
        }
        shift = finer;
        __atomic_store_n(&cells, count, __ATOMIC_RELEASE);
        return true;
    }

private:
    static constexpr u64 MARGIN = 2 * CHUNK; // a chunk's records are read whole, also for its idle lanes

    static Record* new_plane(u64 cells) {
        return reinterpret_cast<Record*>(shadow_pool.allocate((cells + 2 * MARGIN) * sizeof(Record))) + MARGIN;
    }

    [[gnu::noinline]] void add(Plane plane) {
        Lock lock(shadow_mutex);
        if (!planes[plane]) planes[plane] = new_plane(cells);
    }
};
