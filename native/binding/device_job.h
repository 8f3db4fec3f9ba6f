// What one call does on a device. It is queued as one job, or else added to the open recording.
#pragma once

#include <memory>
#include <utility>

#include "binding/environment.h"
#include "binding/recording.h"

namespace hipsort::binding {

class DeviceJob {
 public:
  DeviceJob(OpenDevice& open, std::shared_ptr<Stream> stream)
      : open_(open),
        stream_(std::move(stream)),
        builder_(*open.device, *stream_, {open.forcedAlgorithm, open.recording != nullptr}) {}

  OpenDevice& open() const { return open_; }
  const std::shared_ptr<Stream>& stream() const { return stream_; }
  // For memory and accesses that are the same whatever the inputs' validity.
  StepBuilder& builder() { return builder_; }
  Access& access() { return builder_.step.access; }

  // Calls part(builder) now. A recording calls it later and more than once, so it must hold copies
  // of all that it uses.
  template <class Part>
  void plan(Part&& part) {
    if (open_.recording) {
      parts_.emplace_back(std::forward<Part>(part));
    } else {
      part(builder_);
    }
  }

  void add(backend::Task task) {
    if (!open_.recording) return builder_.add(std::move(task));
    plan([task = std::move(task)](StepBuilder& builder) { builder.add(task); });
  }

  void submit() {
    if (!parts_.empty()) {
      open_.recording->add({std::move(builder_.step), std::move(parts_), open_.forcedAlgorithm});
    } else if (!builder_.isEmpty()) {
      builder_.queue(stream_);
    }
  }

 private:
  OpenDevice& open_;
  std::shared_ptr<Stream> stream_;
  StepBuilder builder_;
  std::vector<std::function<void(StepBuilder&)>> parts_;
};

}  // namespace hipsort::binding
