// Recorded commands, as a graph of the runtime's own.
#pragma once

#include <functional>

#include "gpu/runtime/queue.h"

namespace hipsort::gpu {

class Replay final : public backend::Replay {
 public:
  // Captures what `enqueue` puts on `queue`, which must have no other use.
  Replay(Context& context, Queue& queue, const std::function<void(backend::Queue&)>& enqueue);
  ~Replay() override;
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void launch(backend::Queue& queue) override;

 private:
  Context& context_;
  HIPSORT_API(GraphExec_t) executable_ = nullptr;
};

}  // namespace hipsort::gpu
