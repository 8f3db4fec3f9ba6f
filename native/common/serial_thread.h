// Work that runs in order, away from the thread that asks for it.
#pragma once

#include <functional>
#include <memory>

namespace hipsort {

// Its thread starts when there is work, and ends after a second without. The work outlives it.
class SerialThread {
 public:
  SerialThread();
  // `work` must not throw.
  void push(std::function<void()> work);
  // Waits until there is none left.
  void drain();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A GPU runtime waits for the device before it frees memory or destroys a stream. So one thread
// does all that for the process, and dispose() never waits.
void releaseLater(const std::function<void()>& release) noexcept;
void awaitReleases();

}  // namespace hipsort
