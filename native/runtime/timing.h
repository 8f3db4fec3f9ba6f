// Times queued work by the device's own clock.
#pragma once

#include <functional>
#include <memory>

#include "runtime/stream.h"

namespace hipsort {

// The microseconds that the jobs of `queueWork` take on `stream`. Those of `queueSetup` run just
// before, untimed.
double timeJobs(Stream& stream, const std::function<void()>& queueSetup,
                const std::function<void()>& queueWork);

}  // namespace hipsort
