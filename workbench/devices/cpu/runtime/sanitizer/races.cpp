// Compares each access with those recorded for its cells, to find races.
#include "../findings.h"
#include "order.h"

namespace {

constexpr s64 WORK_OF_A_LANE = 3; // what is charged must not depend on the shadow, which depends on the blocks' order
constexpr Shadow::Plane READERS[] = {Shadow::FIRST, Shadow::SECOND};

// Two accesses conflict if one writes, unless one is atomic and the other is atomic or volatile.
INLINE bool conflict(u32 first, u32 second) {
    return (first | second) & WRITES &&
           (first & (VOLATILE | ATOMIC)) + (second & (VOLATILE | ATOMIC)) < (VOLATILE | ATOMIC);
}

// One instruction's accesses to one region.
class AccessCheck {
public:
    INLINE AccessCheck(Warp& warp, Region& region, const AccessEvent& event, Mask active, u64 origin,
                       const Lanes<u32>& offsets)
        : warp(warp), region(region), event(event), active(active), origin(origin), offsets(offsets),
          block(*warp.core->history), in_shared(region.start < LOCAL_WINDOW),
          is_speculative(warp.core->launch->is_speculative), filter(block, in_shared),
          shadow(in_shared ? block.shared[&region - warp.core->shared]
                           : block.launch->global[region.start >> SLOT_SHIFT]),
          stamp(record_at(block.launch->now) |
                Record(u16(is_speculative ? warp.core->number : event.access.site)) << SITE_SHIFT |
                (event.flags & RECORDED_FLAGS) << FLAGS_SHIFT | warp.number * WARP),
          is_store((event.flags & (WRITES | ATOMIC)) == WRITES) {
        if (!shadow.fits(event.access.size)) [[unlikely]]
            if (!shadow.fit(region.size, event.access.size, filter.oldest, is_speculative && !in_shared)) doubt(warp);
    }

    INLINE bool is_one_cell() const { return event.access.size >> shadow.shift == 1; }
    INLINE bool is_plain() const { return !(event.flags & (VOLATILE | ATOMIC)) && is_one_cell(); }

    // For a plain access to consecutive cells. Records the lanes that raise no question, and returns the others.
    INLINE Mask consecutive(int chunk, s64 offset) {
        using Records = Lanes<Record, CHUNK>;
        Mask lanes = active >> chunk * CHUNK & CHUNK_LANES, doubtful = 0, crowded = 0, needless = 0;
        if (!lanes) return 0;
        s64 cell = offset >> shadow.shift;
        Records own = stamp + to<Record>(reinterpret_cast<const Lanes<u32, CHUNK>*>(&LANE)[chunk]);
#pragma unroll
        for (int plane = Shadow::WRITER; plane <= Shadow::SECOND; ++plane) {
            Records earlier = 0;
            if (shadow.planes[plane])
                memcpy(&earlier, shadow.planes[plane] + cell, sizeof earlier);
            else if (plane != Shadow::WRITER)
                continue;
            Mask open = filter.open(earlier, own);
            if (plane == Shadow::FIRST && (crowded = open) && is_speculative)
                needless = open & of_other_blocks(earlier);
            if (open) doubtful |= is_store ? open : open & where((earlier & WRITES << FLAGS_SHIFT) != 0);
        }
        Mask settled = lanes & ~doubtful & ~needless;
        if (settled & ~crowded)
            store_chunk(shadow.need(is_store ? Shadow::WRITER : Shadow::FIRST) + cell, settled & ~crowded, own);
        if (settled & crowded) store_chunk(shadow.need(Shadow::SECOND) + cell, settled & crowded, own);
        return (lanes & doubtful) << chunk * CHUNK;
    }

    // Returns whether any of them raised a question.
    INLINE bool one_by_one(Mask lanes) {
        bool any = false;
        if (event.flags == (ATOMIC | READS | WRITES) && is_one_cell() && !block.launch->fences.size) {
            for (int lane : LanesOf{lanes})
                if (!settle_update(cell_of(lane), stamp + lane)) {
                    examine(lane);
                    any = true;
                }
        } else {
            for (int lane : LanesOf{lanes})
                if (!is_plain() || !settle(cell_of(lane), stamp + lane)) {
                    examine(lane);
                    any = true;
                }
        }
        return any;
    }

private:
    INLINE u64 cell_of(int lane) const { return (origin + elements(offsets)[lane]) >> shadow.shift; }

    // Once another block has read a cell, any write to it raises a doubt. Recording further reads would only make the
    // cores fight over its cache line.
    template <int N>
    INLINE Mask of_other_blocks(Lanes<Record, N> earlier) const {
        return where(earlier < filter.turn) | where(((earlier ^ stamp) >> SITE_SHIFT & 0xffff) != 0);
    }

    // As `consecutive`, for one lane.
    INLINE bool settle(u64 cell, Record own) {
        Record writer = shadow.get(Shadow::WRITER, cell), first = shadow.get(Shadow::FIRST, cell);
        Record second = shadow.get(Shadow::SECOND, cell);
        if (!filter.settles(writer, own)) return false;
        bool crowded = !filter.settles(first, own);
        if (is_store) {
            if (crowded || !filter.settles(second, own)) return false;
            shadow.need(Shadow::WRITER)[cell] = own;
            return true;
        }
        if (crowded && flags_of(first) & WRITES) return false;
        if (flags_of(second) & WRITES && !filter.settles(second, own)) return false;
        if (crowded && is_speculative && of_other_blocks(Lanes<Record, 1>(first))) return true;
        (crowded ? shadow.need(Shadow::SECOND) : shadow.need(Shadow::FIRST))[cell] = own;
        return true;
    }

    // For an atomic that is no ticket, where only other atomics are unsettled, as in a histogram.
    INLINE bool settle_update(u64 cell, Record own) {
        Record writer = shadow.get(Shadow::WRITER, cell), first = shadow.get(Shadow::FIRST, cell);
        auto is_harmless = [&](Record earlier) {
            return (flags_of(earlier) & (ATOMIC | BLOCK_SCOPE)) == ATOMIC || filter.settles(earlier, own);
        };
        if (!filter.settles(writer, own)) return false;
        if (!is_harmless(first) || !is_harmless(shadow.get(Shadow::SECOND, cell))) return false;
        (filter.settles(first, own) ? shadow.need(Shadow::FIRST) : shadow.need(Shadow::SECOND))[cell] = own;
        return true;
    }

    [[gnu::noinline]] void examine(int lane) {
        u64 first = cell_of(lane), end = first + (event.access.size >> shadow.shift);
        bool synchronizes = event.flags & (VOLATILE | ATOMIC) && block.launch->fences.size;
        if (synchronizes && event.flags & READS) acquire(warp, lane, region, shadow, first);
        reported = false;
        for (u64 cell = first; cell < end; ++cell)
            is_store ? examine_store(lane, cell) : examine_read_or_atomic(lane, cell);
        if (synchronizes && event.flags & WRITES) release(warp, lane, region, shadow, first);
    }

    // An atomic of block scope is a plain access to the threads of other blocks.
    INLINE bool conflicts_with(Record earlier) const {
        u32 flags = flags_of(earlier);
        if ((flags | event.flags) & BLOCK_SCOPE && !in_shared && earlier >= filter.oldest &&
            block.launch->turn_at(time_of(earlier)).block != warp.core->block)
            return (flags | event.flags) & WRITES;
        return conflict(flags, event.flags);
    }

    INLINE bool is_open(Record earlier, int lane) const {
        return !filter.settles(earlier, stamp + lane) && !comes_after(warp, lane, earlier, in_shared);
    }

    INLINE void examine_store(int lane, u64 cell) {
        Record& writer = shadow.need(Shadow::WRITER)[cell];
        bool contested = is_open(writer, lane) && !hands_on(writer, cell);
        if ((contested || has_agreed(&writer, lane)) && !changes(lane, cell)) {
            agree(warp.number * WARP + lane, &writer);
            if (contested) {
                if (writer >= filter.turn) agree(thread_of(writer), &writer);
                shadow.need(Shadow::SECOND)[cell] = writer;
            }
        } else {
            if (contested) report(lane, Shadow::WRITER, cell);
            for (Shadow::Plane plane : READERS) {
                Record earlier = shadow.get(plane, cell);
                if (!conflicts_with(earlier) || !is_open(earlier, lane)) continue;
                if (!is_stored(earlier) || changes(lane, cell)) report(lane, plane, cell);
            }
        }
        writer = stamp + lane;
    }

    INLINE void examine_read_or_atomic(int lane, u64 cell) {
        Record writer = shadow.get(Shadow::WRITER, cell);
        if (conflicts_with(writer) && is_open(writer, lane))
            if (event.flags & WRITES || !has_agreed(shadow.planes[Shadow::WRITER] + cell, lane))
                report(lane, Shadow::WRITER, cell);
        for (Shadow::Plane plane : READERS) {
            Record earlier = shadow.get(plane, cell);
            if (earlier < filter.oldest || (is_stored(earlier) && !(event.flags & WRITES))) continue;
            if (conflicts_with(earlier)) {
                if (is_open(earlier, lane)) report(lane, plane, cell);
            } else if (event.flags & IS_TICKET && flags_of(earlier) & WRITES) {
                shadow.planes[plane][cell] = 0; // as the last block to take a ticket may reset the counter
            }
        }
        Record first = shadow.get(Shadow::FIRST, cell);
        (is_open(first, lane) ? shadow.need(Shadow::SECOND) : shadow.need(Shadow::FIRST))[cell] = stamp + lane;
    }

    // Whether this store and the last are moves of a lock or a semaphore: both volatile, with a poll between them.
    bool hands_on(Record writer, u64 cell) const {
        if (!(event.flags & flags_of(writer) & VOLATILE)) return false;
        for (Shadow::Plane plane : READERS) {
            Record poll = shadow.get(plane, cell);
            if (flags_of(poll) & ATOMIC && time_of(poll) >= time_of(writer)) return true;
        }
        return false;
    }

    static bool is_stored(Record record) { return (flags_of(record) & (WRITES | ATOMIC)) == WRITES; }

    // Whether a store gives the cell another value than it has once the lower lanes have stored theirs.
    bool changes(int lane, u64 cell) const {
        u32 offset = elements(offsets)[lane];
        Mask lower = where(offsets == offset) & active & ~(ALL << lane);
        auto stored = [&](int by, u32 byte) {
            u32 size = event.part_size;
            return static_cast<const char*>(event.values)[((byte & -size) * WARP) + by * size + (byte & (size - 1))];
        };
        for (u32 byte = (cell << shadow.shift) - origin - offset, end = byte + (1 << shadow.shift); byte < end; ++byte)
            if (stored(lane, byte) != (lower ? stored(last_lane(lower), byte) : region.data[origin + offset + byte]))
                return true;
        return false;
    }

    // A thread that stored a cell's value itself may read it, whoever else stores it too.
    void agree(u32 thread, const Record* cell) {
        WarpHistory& history = block.warps[thread / WARP];
        WarpHistory::Agreement* latest = &history.agreements[history.agreement_count % WarpHistory::AGREEMENTS];
        if (latest->cell != cell || latest->time < block.ordered[in_shared])
            *(latest = &history.agreements[++history.agreement_count % WarpHistory::AGREEMENTS]) = {cell,
                                                                                                    block.launch->now};
        latest->lanes |= 1u << thread % WARP;
    }

    bool has_agreed(const Record* cell, int lane) const {
        const WarpHistory& history = block.warps[warp.number];
        for (u32 age = 0; age < WarpHistory::AGREEMENTS; ++age) {
            const auto& agreement = history.agreements[(history.agreement_count - age) % WarpHistory::AGREEMENTS];
            if (agreement.time < block.ordered[in_shared]) break;
            if (agreement.cell == cell && agreement.lanes >> lane & 1) return true;
        }
        return false;
    }

    [[gnu::noinline]] void report(int lane, Shadow::Plane plane, u64 cell) {
        if (reported) return;
        reported = true;
        *warp.core->work_left -= WORK_OF_A_LANE;
        Record earlier = shadow.planes[plane][cell];
        Finding* finding = record_warning(warp, 1u << lane, Kind::race, event.access.site, site_of(earlier));
        if (!finding) return;
        describe_own(*finding, lane);
        const auto& turn = block.launch->turn_at(time_of(earlier));
        u32 flags = flags_of(earlier);
        finding->other = {site_of(earlier), thread_of(earlier), turn.block, bool(flags & WRITES), bool(flags & ATOMIC)};
        finding->operands[0] = turn.block == warp.core->block && time_of(earlier) < block.barrier; // an unfit barrier
        finding->operands[1] = (flags | event.flags) & BLOCK_SCOPE;
        for (s64 away = -Witness::REACH; away <= Witness::REACH; ++away) {
            u64 near = cell + away * (event.access.size >> shadow.shift);
            if (near < shadow.cells && (shadow.planes[plane][near] ^ earlier) <= THREAD_BITS)
                add_neighbour(finding->other, away, thread_of(shadow.planes[plane][near]));
        }
    }

    void describe_own(Finding& finding, int lane) const {
        finding.address = region.start + origin + elements(offsets)[lane];
        finding.size = event.access.size;
        finding.own.writes = event.flags & WRITES;
        finding.own.atomic = event.flags & ATOMIC;
        finding.barrier_before = block.barrier_site;
        finding.barrier_after = NO_SITE;
        for (int other : LanesOf{active}) {
            s64 distance = s64(elements(offsets)[other]) - elements(offsets)[lane];
            add_neighbour(finding.own, distance / event.access.size, warp.number * WARP + other);
        }
    }

    Warp& warp;
    Region& region;
    const AccessEvent& event;
    const Mask active;
    const u64 origin; // of the offsets, within the region
    const Lanes<u32>& offsets;
    BlockHistory& block;
    const bool in_shared;
    const bool is_speculative; // nothing is reported then, so a record has its core in the place of its site
    const RaceFilter filter;
    Shadow& shadow;
    const Record stamp;
    const bool is_store;
    bool reported;
};

// Whether an access must be compared with the shadow. What nothing writes cannot race, and most of what a
// kernel reads is such.
INLINE bool is_watched(const Warp& warp, Region& region, const AccessEvent& event) {
    if (event.flags & WRITES && region.start < LOCAL_WINDOW && warp.core->history->only_reading)
        record_postponed_reads(*warp.core->history);
    if (region.watched) return true;
    bool& watched = warp.core->launch->regions[region.start >> SLOT_SHIFT].watched;
    if (event.flags & WRITES && region.writable_size) watched = true;
    return watched;
}

// Of neighbouring lanes that read the same cell, the outer two stand for the rest, unless they find something.
INLINE void check_spread(AccessCheck& check, Mask active, const Lanes<u32>& offsets, const AccessEvent& event) {
    Mask inner = 0;
    if (event.flags == READS) {
        Mask as_next = where(offsets == __builtin_shufflevector(offsets, LANE + 1)) & active & active >> 1;
        inner = as_next & as_next << 1;
    }
    if (check.one_by_one(active & ~inner) && inner) check.one_by_one(inner);
}

} // namespace

void RaceChecker::access(Warp& warp, const AddressGroup& group, const AccessEvent& event) {
    if (group.pattern == Pattern::stacked) return;
    if (group.pattern == Pattern::unknown) {
        for (Mask rest = group.active, same; rest; rest &= ~same) {
            u64 address = elements(group.addresses)[first_lane(rest)];
            same = rest & where(group.addresses == address);
            uniform_access(warp, address + group.bias, same, event);
        }
        return;
    }
    Region& region = *group.region;
    if (!is_watched(warp, region, event)) return;
    AccessCheck check(warp, region, event, group.active, group.data + event.access.offset - region.data, group.offsets);
    if (group.pattern != Pattern::dense || event.flags & (VOLATILE | ATOMIC))
        *warp.core->work_left -= WORK_OF_A_LANE * lane_count(group.active);
    if (group.pattern != Pattern::dense || !check.is_plain())
        return check_spread(check, group.active, group.offsets, event);
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; ++chunk)
        if (Mask doubtful = check.consecutive(chunk, group.window[chunk] + event.access.offset - region.data))
            check.one_by_one(doubtful);
}

[[gnu::noinline]] void RaceChecker::uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
    address += event.access.offset;
    Region& region = region_of(warp, address);
    u64 offset = address - region.start;
    bool will_fail = !fits(offset, event.access.size, region.size) || address & (event.access.size - 1);
    if (will_fail || !is_watched(warp, region, event)) return;
    static constexpr Lanes<u32> zeros = 0;
    AccessCheck check(warp, region, event, active, offset, zeros);
    Mask outer = event.flags == READS ? 1u << first_lane(active) | 1u << last_lane(active) : active;
    *warp.core->work_left -= WORK_OF_A_LANE * lane_count(outer);
    if (check.one_by_one(outer) && active != outer) check.one_by_one(active & ~outer);
}
