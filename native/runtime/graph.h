// Operations that are collected once, and then launched as one job any number of times.
#pragma once

#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace hipsort {

// It owns all the memory that its steps touch, so nothing that happens later can move or free it.
class Graph {
 public:
  explicit Graph(Device& device) : device_(device) {}
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Device& device() const { return device_; }

  // These record, and queue nothing.
  FaultCheck addFaultWord(size_t extent, const Stream& stream);
  void add(Step step, std::string_view algorithm);
  void addZeroing(Span span);
  void finish(const Stream& stream);

  void launch(const std::shared_ptr<Stream>& stream);

 private:
  struct Effect {
    Access access;
    std::optional<FaultCheck> check;
  };

  void add(backend::Task task, Effect effect);
  void own(const Span& span, std::vector<Span>& spans, std::set<const Block*>& known);

  Device& device_;
  std::vector<backend::Task> tasks_;
  std::vector<Effect> effects_;
  Access access_;  // Each block once, for ordering alone.
  std::set<const Block*> read_;
  std::set<const Block*> written_;
  std::vector<std::shared_ptr<void>> owned_;
  // On the device. Each launch zeroes them, and copies them out to words of its own.
  std::vector<std::shared_ptr<Block>> faultBlocks_;
  size_t faultWords_ = 0;
  std::shared_ptr<Block> scratch_;
  std::shared_ptr<backend::Replay> replay_;
};

}  // namespace hipsort
