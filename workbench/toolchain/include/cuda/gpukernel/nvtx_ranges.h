// NVTX's ranges for C++, which do nothing here.
#pragma once

#include "nvtx.h"

namespace nvtx3 {

struct Ignored {
    template <class... Details>
    Ignored(const Details&...) {}
    ~Ignored() {}
};
typedef Ignored scoped_range, unique_range, event_attributes, message, category, payload, color, rgb;

template <class Domain>
using scoped_range_in = Ignored;

template <class... Details>
void mark(const Details&...) {}

} // namespace nvtx3

#define NVTX3_FUNC_RANGE() ((void)0)
#define NVTX3_FUNC_RANGE_IN(Domain) ((void)0)
