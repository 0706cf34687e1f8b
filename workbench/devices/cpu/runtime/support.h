// The little that the runtime needs of a standard library. It is built without one, which would take minutes.
#pragma once

#include "lanes.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

inline void* operator new(unsigned long, void* place) { return place; }

constexpr u64 PAGE = 4096; // the smallest; nothing here depends on the machine's

// Address space only: a page costs memory once it is touched.
inline char* reserve(u64 bytes, int advice = MADV_NOHUGEPAGE) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        fputs("it ran out of address space; raise `ulimit -v`, or use `--no-sanitize`, which needs less\n", stderr);
        _Exit(1);
    }
    madvise(memory, bytes, advice);
    return static_cast<char*>(memory);
}

// Holds a mutex until the end of its scope.
class Lock {
public:
    explicit Lock(pthread_mutex_t& mutex) : mutex(mutex) { pthread_mutex_lock(&mutex); }
    ~Lock() { pthread_mutex_unlock(&mutex); }

private:
    pthread_mutex_t& mutex;
};

// A growing array of plain values. All zeros are an empty one.
template <class T>
struct List {
    T* items;
    u64 size, capacity;

    T* begin() const { return items; }
    T* end() const { return items + size; }
    T& last() const { return items[size - 1]; }

    T& add(const T& item) {
        if (size == capacity) {
            capacity = 2 * capacity + 8;
            void* larger = aligned_alloc(alignof(T), capacity * sizeof(T));
            if (size) memcpy(larger, items, size * sizeof(T));
            free(items);
            items = static_cast<T*>(larger);
        }
        return items[size++] = item;
    }

    // Adds zeros until there are so many items.
    void grow_to(u64 count) {
        while (size < count)
            add({});
    }

    void release() { free(items), *this = {}; }

    // The first item whose `time` is later, in a list that is sorted by it.
    T* after(u64 time) const {
        T* first = items;
        for (u64 count = size; count;) {
            u64 half = count / 2;
            if (first[half].time <= time) {
                first += half + 1;
                count -= half + 1;
            } else
                count = half;
        }
        return first;
    }
};
