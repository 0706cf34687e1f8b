// Loads and stores of a float or an int.
#include "transfers.h"

INSTANTIATE_SCALAR(u32)
