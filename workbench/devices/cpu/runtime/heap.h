// `malloc` and `free` in a kernel, and the launches that a kernel makes. A kernel that does these runs on one core.
// All are in the calling convention of device functions.
#pragma once

#include "warp.h"

void allocate(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* size);
void deallocate(Warp& warp, Mask active, Site site, Lanes<u32>* address);

void parameter_buffer(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* alignment, Lanes<u32>* size);

// Notes a child grid, which Python launches once its parent is over.
void launch_child(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* kernel, Lanes<u32>* buffer,
                  Lanes<u32>* grid, Lanes<u32>* block, Lanes<u32>* shared_bytes, Lanes<u32>* stream);

// The rest of the device's runtime. Child grids run in turn, so a stream or an event is only a name.
void allocate_into(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* out, Lanes<u32>* size);
void deallocate_with_status(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* address);
void create_handle(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* out);
INLINE void succeed(Warp&, Mask active, Site, Lanes<u32>* result) { set_argument(result, 0, active, Lanes<u32>(0)); }

// Before and after each run of a launch that has a heap.
void open_heap(LaunchState& launch);
void close_heap(LaunchState& launch);
