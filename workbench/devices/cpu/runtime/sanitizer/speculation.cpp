#include "speculation.h"

#include "shadow.h"

namespace {

constexpr u64 SHEET = 4096; // bytes of a region that are marked, and saved, together
constexpr u64 SLAB = 1 << 20;

// A byte for each word of a sheet: its low half says which of the word's bytes a core has read, and its high half which
// it has written.
struct alignas(64) TouchedWords {
    u8 words[SHEET / 4];
    bool is_saved;
};

struct alignas(64) CoreRecord {
    TouchedWords*** sheets; // by slot, and then by place
    char *free, *end;

    char* take(u64 bytes);
};

struct SavedSheet {
    enum State : u32 { UNTOUCHED, BEING_SAVED, SAVED } state;
    char* bytes; // followed by their flags in `Region::defined`
};

Pool speculation_pool;
List<CoreRecord> core_records;
List<SavedSheet*> saved_sheets; // by slot
List<u64> sheet_counts;         // by slot

char* CoreRecord::take(u64 bytes) {
    if (free + bytes > end) end = (free = speculation_pool.allocate(SLAB)) + SLAB;
    return (free += bytes) - bytes;
}

u64 bytes_in(const Region& region, u64 sheet) { return minimum(SHEET, region.size - sheet * SHEET); }

// The first core to write to a sheet copies it, and any other waits for that.
void save(CoreRecord& own, const Region& region, u64 sheet) {
    SavedSheet& saved = saved_sheets.items[region.start >> SLOT_SHIFT][sheet];
    auto untouched = SavedSheet::UNTOUCHED;
    if (__atomic_compare_exchange_n(&saved.state, &untouched, SavedSheet::BEING_SAVED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        saved.bytes = own.take(region.defined ? 2 * SHEET : SHEET);
        memcpy(saved.bytes, region.data + sheet * SHEET, bytes_in(region, sheet));
        if (region.defined) memcpy(saved.bytes + SHEET, region.defined + sheet * SHEET, bytes_in(region, sheet));
        __atomic_store_n(&saved.state, SavedSheet::SAVED, __ATOMIC_RELEASE);
    }
    while (__atomic_load_n(&saved.state, __ATOMIC_ACQUIRE) != SavedSheet::SAVED)
        sched_yield();
}

void restore(const Region& region, const SavedSheet& saved, u64 sheet) {
    memcpy(region.data + sheet * SHEET, saved.bytes, bytes_in(region, sheet));
    if (region.defined) memcpy(region.defined + sheet * SHEET, saved.bytes + SHEET, bytes_in(region, sheet));
}

// One instruction's accesses to one region.
class Marker {
public:
    INLINE Marker(const Warp& warp, const Region& region, bool writes)
        : own(core_records.items[warp.core->number]), region(region), writes(writes) {
        u64 slot = region.start >> SLOT_SHIFT;
        if (!own.sheets[slot]) [[unlikely]]
            own.sheets[slot] = static_cast<TouchedWords**>(calloc(sheet_counts.items[slot], sizeof(TouchedWords*)));
        sheets = own.sheets[slot];
    }

    // An access is aligned to its size, and so within one sheet.
    INLINE void mark(u64 offset, u32 size) {
        if (size > 4) return mark_words(offset, size / 4);
        *word_at(offset) |= ((1 << size) - 1) << (offset % 4 + 4 * writes);
    }

    INLINE void mark_words(u64 offset, u32 count) {
        u8* words = word_at(offset);
        for (u32 i = 0; i < count; ++i)
            words[i] |= 0xf << 4 * writes;
    }

    // Returns false unless the chunk is whole words in one sheet.
    INLINE bool mark_chunk(u64 offset, u32 size) {
        if (offset % 4 || offset % SHEET + CHUNK * size > SHEET) return false;
        if (size != 4) return mark_words(offset, CHUNK * size / 4), true;
        Lanes<u8, CHUNK> marks;
        u8* words = word_at(offset);
        memcpy(&marks, words, sizeof marks);
        marks |= u8(0xf << 4 * writes);
        memcpy(words, &marks, sizeof marks);
        return true;
    }

private:
    INLINE u8* word_at(u64 offset) {
        TouchedWords*& sheet = sheets[offset / SHEET];
        if (!sheet || (writes && !sheet->is_saved)) [[unlikely]]
            open(own, region, sheet, offset / SHEET, writes);
        return sheet->words + offset % SHEET / 4;
    }

    [[gnu::noinline]] static void open(CoreRecord& own, const Region& region, TouchedWords*& sheet, u64 place,
                                       bool writes) {
        if (!sheet) sheet = new (own.take(sizeof(TouchedWords))) TouchedWords{};
        if (writes) save(own, region, place);
        sheet->is_saved = writes;
    }

    CoreRecord& own;
    const Region& region;
    const bool writes;
    TouchedWords** sheets;
};

// The race checker records an input's reads only from its first write on, and that depends on the blocks' order.
INLINE bool needs_marks(Warp& warp, const Region& region, const AccessEvent& event) {
    if (!region.watched && event.flags & WRITES) doubt(warp);
    return region.watched && region.start >= LOCAL_WINDOW;
}

bool have_overlapped_in(u64 slot, u64 place) {
    using Words = Lanes<u8, 64>;
    TouchedWords* earlier = nullptr;
    Words shared = 0;
    for (const CoreRecord& core : core_records) {
        TouchedWords* own = core.sheets[slot] ? core.sheets[slot][place] : nullptr;
        for (u32 i = 0; own && earlier && i < sizeof own->words / sizeof(Words); ++i) {
            Words a = reinterpret_cast<Words*>(earlier->words)[i], &b = reinterpret_cast<Words*>(own->words)[i];
            shared |= (a >> 4 & (b | b >> 4)) | (b >> 4 & a);
            b |= a;
        }
        earlier = own ?: earlier;
    }
    return __builtin_reduce_or(shared);
}

} // namespace

void Speculation::launch_starts(LaunchState& launch) {
    if (launch.first_block) return;
    end_speculation(&launch, false);
    for (u32 core = 0; core < launch.cores; ++core)
        core_records.add({static_cast<TouchedWords***>(calloc(launch.region_count, sizeof(void*)))});
    for (u32 slot = 0; slot < launch.region_count; ++slot) {
        u64 count = sheet_counts.add((launch.regions[slot].writable_size + SHEET - 1) / SHEET);
        saved_sheets.add(count ? static_cast<SavedSheet*>(calloc(count, sizeof(SavedSheet))) : nullptr);
    }
}

void Speculation::access(Warp& warp, const AddressGroup& group, const AccessEvent& event) {
    if (group.pattern == Pattern::unknown) {
        for (int lane : LanesOf{group.active})
            uniform_access(warp, elements(group.addresses)[lane] + group.bias, 1u << lane, event);
        return;
    }
    if (group.pattern == Pattern::stacked || !needs_marks(warp, *group.region, event)) return;
    Marker marker(warp, *group.region, event.flags & WRITES);
    const char* start = group.region->data - event.access.offset;
    Mask rest = group.active;
    for (int chunk = 0; group.pattern == Pattern::dense && chunk < CHUNKS; ++chunk)
        if (Mask lanes = CHUNK_LANES << chunk * CHUNK; !(lanes & ~rest))
            if (marker.mark_chunk(group.window[chunk] - start, event.access.size)) rest &= ~lanes;
    for (int lane : LanesOf{rest})
        marker.mark(group.data - start + elements(group.offsets)[lane], event.access.size);
}

[[gnu::noinline]] void Speculation::uniform_access(Warp& warp, u64 address, Mask, const AccessEvent& event) {
    const Region& region = region_of(warp, address += event.access.offset);
    bool will_fail = !fits(address - region.start, event.access.size, region.size) || address & (event.access.size - 1);
    if (!will_fail && needs_marks(warp, region, event))
        Marker(warp, region, event.flags & WRITES).mark(address - region.start, event.access.size);
}

int have_cores_overlapped() {
    for (u64 slot = 0; slot < saved_sheets.size; ++slot)
        for (u64 place = 0; place < sheet_counts.items[slot]; ++place)
            if (saved_sheets.items[slot][place].bytes && have_overlapped_in(slot, place)) return true;
    return false;
}

void end_speculation(LaunchState* launch, bool undoes) {
    for (u64 slot = 0; slot < saved_sheets.size; ++slot) {
        for (u64 place = 0; undoes && place < sheet_counts.items[slot]; ++place)
            if (const SavedSheet& saved = saved_sheets.items[slot][place]; saved.bytes)
                restore(launch->regions[slot], saved, place);
        free(saved_sheets.items[slot]);
        for (CoreRecord& core : core_records)
            free(core.sheets[slot]);
    }
    for (CoreRecord& core : core_records)
        free(core.sheets);
    core_records.size = saved_sheets.size = sheet_counts.size = 0;
    speculation_pool.reclaim();
}
