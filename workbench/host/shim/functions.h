// What resident.cpp and library.cpp need of functions.cpp.
#pragma once

#include "channel.h"

#include <stddef.h>

namespace gpukernel {

// Asks for the arguments, calls the function that they name, and sends its result.
void call_function(size_t argument_bytes);

// Only code for a GPU has this, from timed_launches.cpp.
__attribute__((weak)) void report_launches();

// Whether each call has a process of its own.
extern bool ends_with_its_call;

} // namespace gpukernel
