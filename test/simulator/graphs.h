// Stream capture. A graph is the list of work that one stream was given.
#pragma once

#include <string>

#include "simulator/streams.h"

namespace simulator {

bool isCapturing(hipStream_t stream);

// Adds the work to the stream's graph, if it is capturing one.
bool capture(hipStream_t stream, const Work& work);

// For every call that makes the host wait for the device. No thread may make it while `stream` is
// capturing, and a thread that began a capture may not make it at all, except in relaxed mode.
void refuseUnderCapture(const std::string& call, hipStream_t stream = nullptr);

}  // namespace simulator
