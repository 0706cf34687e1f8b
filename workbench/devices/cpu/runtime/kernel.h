// All that a translated kernel uses. It is precompiled.
#pragma once

#include "approximate.h"
#include "async.h"
#include "atomics.h"
#include "checks.h"
#include "exchange.h"
#include "floats.h"
#include "heap.h"
#include "matrices.h"
#include "mbarrier.h"
#include "observers.h"
#include "quick.h"
#include "rows.h"
#include "textures.h"
