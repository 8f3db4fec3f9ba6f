// One host thread plays the GPU. It serves the streams in random order, each stream in its own.
#pragma once

#include <functional>
#include <string>

#include "hip/hip_runtime_api.h"

namespace simulator {

void enqueue(hipStream_t stream, std::function<void()> work);

// Waits for the work that all streams hold now.
void drainDevice();

// For every call that makes the host wait for the device, or that is unsafe while it records.
void refuseUnderCapture(const std::string& call);

}  // namespace simulator
