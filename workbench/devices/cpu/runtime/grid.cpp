// Spreads a launch's blocks over the cores. The calling thread is one of them.
#include "block.h"
#include "findings.h"
#include "heap.h"
#include "observers.h"
#include "support.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

namespace {

// After a fault, blocks that wait may be waiting for the one that faulted. They are resumed only this often.
constexpr u32 ROUNDS_AFTER_A_FAULT = 256;

constexpr u64 PROGRESS_STEPS = 256;

LaunchState* current;
u64 next_block;
u32 runners;
int free_slots; // a helper that wakes after the work is done finds none, and nobody waits for it
sem_t work_to_do, work_done;

u64 block_count(const LaunchState& launch) { return launch.counting.blocks ?: grid_size(launch); }

bool is_in_order(const LaunchState& launch) {
    return Observers::need_blocks_in_order(launch.observers) && !launch.is_speculative;
}

// A sample has one block from each of equal stretches. Its place in them varies, or all might be in one column.
u64 nth_block(const LaunchState& launch, u64 n) {
    u64 count = launch.counting.blocks, all = grid_size(launch);
    if (!count) return n;
    auto start = [&](u64 stretch) { return stretch * (all / count) + minimum(stretch, all % count); };
    return start(n) + (n * 0x9E3779B97F4A7C15 >> 32) % (start(n + 1) - start(n));
}

// One core's share of a launch. It runs one block at a time, unless that waits for a block which has not begun.
class CoreScheduler {
public:
    CoreScheduler(LaunchState& launch, BlockRunner& own, u32 core) : launch(launch), own(own), core(core) {
        own.begin(launch);
        idle.add(&own);
    }

    ~CoreScheduler() {
        report_progress();
        for (BlockRunner* runner : waiting)
            idle.add(runner);
        for (BlockRunner* runner : idle) {
            runner->end();
            if (runner != &own) runner->destroy();
        }
        idle.release();
        waiting.release();
    }

    void work() {
        u32 warps = (launch.block[0] * launch.block[1] * launch.block[2] + WARP - 1) / WARP;
        u32 rounds_after_fault = 0;
        do {
            // Doubling keeps the rounds few when a whole grid must gather.
            u64 room = minimum<u64>(2 * waiting.size + 1, RESIDENT_WARPS / warps);
            while (waiting.size < room && start_next()) {
            }
            resume_all();
            rounds_after_fault += has_faulted(launch) || is_given_up(launch);
        } while (waiting.size ? rounds_after_fault < ROUNDS_AFTER_A_FAULT : !exhausted);
    }

private:
    // Takes the next few blocks of the grid, and returns whether there were any for this run.
    bool take_batch() {
        report_progress();
        u64 end = minimum(block_count(launch), waiting.size || has_faulted(launch) ? ~0ul : launch.end_block);
        if (is_in_order(launch) && !waiting.size && (launch.is_out_of_work || is_down_to_kept_work())) return false;
        u64 first = __atomic_load_n(&next_block, __ATOMIC_RELAXED), last;
        do {
            if (first >= end) return false;
            last = first + batch_size(end - first);
        } while (!__atomic_compare_exchange_n(&next_block, &first, last, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
        block = first;
        batch_end = last;
        return true;
    }

    // Cores that work far apart share no cache lines, and batches that shrink let them end together. But blocks that
    // may wait for their neighbours must stay close.
    u64 batch_size(u64 remaining) const {
        if (is_in_order(launch)) return 1;
        u64 far_apart = remaining / (launch.cores * 4) + 1;
        return launch.is_order_free ? far_apart : minimum<u64>(far_apart / 16 + 1, 256);
    }

    bool is_down_to_kept_work() const { return launch.work_left < launch.work_kept && !has_faulted(launch); }

    // Blocks are taken in order, and all below a faulting one still run: so it is always the same that is blamed.
    bool start_next() {
        exhausted = is_given_up(launch) || (block == batch_end && !take_batch()) ||
                    (has_faulted(launch) && nth_block(launch, block) > last_counted_block(launch));
        if (exhausted) return false;
        if (finished > block_count(launch) / PROGRESS_STEPS) report_progress();
        if (!idle.size) idle.add(&BlockRunner::create(core))->begin(launch);
        if (idle.last()->start(nth_block(launch, block++)))
            ++finished;
        else
            waiting.add(idle.items[--idle.size]);
        return true;
    }

    void resume_all() {
        u64 kept = 0;
        for (BlockRunner* runner : waiting) {
            if (runner->resume()) {
                idle.add(runner);
                ++finished;
            } else
                waiting.items[kept++] = runner;
        }
        waiting.size = kept;
    }

    void report_progress() {
        __atomic_fetch_add(launch.progress, finished, __ATOMIC_RELAXED);
        finished = 0;
    }

    LaunchState& launch;
    BlockRunner& own;
    u32 core;
    List<BlockRunner*> idle = {}, waiting = {};
    u64 block = 0, batch_end = 0, finished = 0;
    bool exhausted = false;
};

void wait_for(sem_t& semaphore) {
    while (sem_wait(&semaphore) != 0) {
    } // a signal interrupted it
}

void* help(void* number) {
    u32 core = reinterpret_cast<u64>(number);
    BlockRunner& runner = BlockRunner::create(core);
    for (;;) {
        wait_for(work_to_do);
        int slots = __atomic_load_n(&free_slots, __ATOMIC_ACQUIRE);
        while (slots > 0 &&
               !__atomic_compare_exchange_n(&free_slots, &slots, slots - 1, true, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        }
        if (slots == 0) continue;
        CoreScheduler(*current, runner, core).work();
        sem_post(&work_done);
    }
}

[[gnu::constructor]] void initialize() {
    sem_init(&work_to_do, 0, 0);
    sem_init(&work_done, 0, 0);
}

} // namespace

u64 nanoseconds() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

void run_launch(LaunchState* launch) {
    static BlockRunner& own = BlockRunner::create(runners++);
    int helpers = is_in_order(*launch) ? 0 : minimum<u64>(block_count(*launch), launch->cores) - 1;
    for (pthread_t thread; runners <= u32(helpers); ++runners)
        pthread_create(&thread, nullptr, help, reinterpret_cast<void*>(u64(runners)));

    clear_findings(*launch);
    launch->output_size = 0;
    *launch->progress = launch->first_block;
    launch->is_out_of_work = launch->has_finished_block = launch->is_in_doubt = false;
    launch->observed_blocks = 0;
    if (launch->heap) open_heap(*launch);
    events::launch_starts(*launch);
    current = launch;
    next_block = launch->first_block;
    u64 start = nanoseconds();
    __atomic_store_n(&free_slots, helpers, __ATOMIC_RELEASE);
    for (int i = 0; i < helpers; ++i)
        sem_post(&work_to_do);
    CoreScheduler(*launch, own, 0).work();
    for (int joined = helpers - __atomic_exchange_n(&free_slots, 0, __ATOMIC_ACQ_REL); joined > 0; --joined)
        wait_for(work_done);
    launch->seconds = (nanoseconds() - start) * 1e-9;
    launch->is_in_doubt |= launch->is_speculative && launch->work_left < launch->work_kept;
    events::launch_ends(*launch);
    if (launch->heap) close_heap(*launch);
    count_faulting_threads(*launch);
    u64 blocks = grid_size(*launch);
    launch->is_fault_count_complete =
        !launch->is_out_of_work && *launch->progress == blocks && last_counted_block(*launch) >= blocks - 1;
}
