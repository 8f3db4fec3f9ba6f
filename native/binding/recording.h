// What device.record() collects. The work of a call depends on whether its inputs may hold nulls or
// padding, and that can change between launches. So the calls are kept, and a graph is planned for
// each state of the inputs that a launch meets.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "binding/step_builder.h"
#include "runtime/graph.h"

namespace hipsort::binding {

struct RecordedCall {
  Step step;  // Without a task.
  std::vector<std::function<void(StepBuilder&)>> parts;
  std::string algorithm;
};

class Recording {
 public:
  explicit Recording(Device& device) : device_(device) {}

  Device& device() const { return device_; }

  // These record, and queue nothing.
  ErrorSlot addErrorWord(ErrorMessage message, const Stream& stream);
  void add(RecordedCall call);
  void finish(const Stream& stream) { planFor(stream); }

  void launch(const std::shared_ptr<Stream>& stream);

 private:
  // Elements that the calls read before they write them, with the plan's own bitmaps for them.
  struct Input {
    View view;
    StoredValidity validity;
  };

  struct Plan {
    Plan(Device& device, const ErrorPages& errorPages) : graph(device, errorPages) {}

    Graph graph;
    std::vector<Input> inputs;
    std::vector<StepBuilder::Change> outputs;
  };

  Plan& planFor(const Stream& stream);
  void build(Plan& plan, const Stream& stream) const;
  void addInputs(Plan& plan, const View& view, ValidityRanges& known, const Stream& stream) const;
  void copyInputs(const Plan& plan, const std::shared_ptr<Stream>& stream) const;

  Device& device_;
  std::vector<RecordedCall> calls_;
  std::set<std::shared_ptr<Allocation>> owned_;
  ErrorPages errorPages_;
  std::list<Plan> plans_;  // The latest that was used comes first.
};

}  // namespace hipsort::binding
