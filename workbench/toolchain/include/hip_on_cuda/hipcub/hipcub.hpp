// On NVIDIA's platform, hipCUB is CUB under another name.
#pragma once
#include "../hip/plain.h"

#ifdef __CUDACC_RTC__ // which cannot read the algorithms that the host starts
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#else
#include <cub/cub.cuh>
#endif

#include "../hip/maskless.h"

namespace hipcub {
using namespace cub;
}
