#pragma once

#include <map>
#include <string>

#include "hip/hip_runtime.h"

// Each takes whether to be wrong, and returns whether its answer was right.
using Programs = std::map<std::string, bool (*)(bool)>;

inline hipStream_t stream;

Programs runtimePrograms();
