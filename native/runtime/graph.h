// Operations that are collected once, and then launched as one job any number of times.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runtime/device.h"

namespace hipsort {

// The error words of recorded operations, on the device. Each launch zeroes them, and copies them
// out to words of its own.
struct ErrorPages {
  std::vector<std::shared_ptr<Allocation>> pages;
  size_t words = 0;

  ErrorSlot add(ErrorMessage message, Device& device, const Stream& stream);
};

// It owns all the memory that its steps touch, so nothing that happens later can move or free it.
class Graph {
 public:
  Graph(Device& device, const ErrorPages& errorPages);
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // These record, and queue nothing.
  void add(Step step);
  void finish(const Stream& stream);

  void launch(const std::shared_ptr<Stream>& stream);

 private:
  struct Effect {
    Access access;
    std::vector<ErrorSlot> errorSlots;
  };

  unsigned revision() const;
  void recordReplay();
  void enqueueTasks(backend::Queue& queue) const;
  void own(const Span& span, std::vector<Span>& spans, std::set<const Allocation*>& known);

  Device& device_;
  std::vector<backend::Task> tasks_;
  std::vector<Effect> effects_;
  Access access_;  // Each allocation once, for ordering alone.
  std::set<const Allocation*> read_;
  std::set<const Allocation*> written_;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<std::shared_ptr<Allocation>> errorPages_;
  std::shared_ptr<Allocation> scratch_;
  std::shared_ptr<backend::Replay> replay_;  // Without one, each launch queues the tasks again.
  std::vector<std::function<unsigned()>> revisions_;
  unsigned replayRevision_ = 0;
  std::optional<ExternalMemory> externalMemory_;
};

}  // namespace hipsort
