// Loads and stores of a float, an int, a double or a pointer.
#include "transfers.h"

INSTANTIATE_SCALAR(u32)
INSTANTIATE_SCALAR(u64)
