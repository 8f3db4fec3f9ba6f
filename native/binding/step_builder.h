// Turns a call's pipeline into one step of a device, and keeps track of its arrays' validity.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "binding/pipeline.h"
#include "runtime/device.h"

namespace hipsort::binding {

View viewOf(const Array& array, std::string_view name);
// The bytes that a resident view came from.
Span spanOf(const View& view);

class StepBuilder final : public Pipeline {
 public:
  // Gives the validity of a view's allocation as it will be when the step runs. Without one, that
  // is the validity that it has now.
  using Lookup = std::function<const ValidityRanges&(const View&)>;

  struct Change {
    Span span;
    StoredValidity validity;

    void apply() const { span.allocation->validity.assign(span.offset, span.end(), validity); }
  };

  StepBuilder(Device& device, const Stream& stream, backend::Preparation preparation,
              Lookup lookup = {})
      : device_(device), stream_(stream), preparation_(preparation), lookup_(std::move(lookup)) {}

  void run(const Work& work) override { add(prepare(work)); }
  void* temporary(size_t bytes) override;
  Validity validityOf(const View& input) override;
  void setValidity(const View& output, Validity validity) override;
  void setPadding(const View& output, const uint32_t* present, size_t firstBit) override;
  void refuseNulls(const View& input, bool andPadding) override;

  backend::Task prepare(const Work& work) { return device_.driver().prepare(work, preparation_); }
  void add(backend::Task task);
  // Memory that lives until the step is queued. The caller lists it in `step.access`.
  Allocation* acquire(size_t bytes);

  bool isEmpty() const { return !step.task.enqueue && changes_.empty(); }
  // The outputs that may hold nulls or padding.
  const std::vector<Change>& changes() const { return changes_; }
  Step finish();
  // Queues the step, and gives its outputs their validity.
  void queue(const std::shared_ptr<Stream>& stream);

  Step step;

 private:
  const ValidityRanges& rangesOf(const View& view) const;
  const uint32_t* wordsOf(const Bitmap& bitmap);
  const uint32_t* load(const View& input, Bitmap StoredValidity::* which);
  Bitmap store(const uint32_t* mask, size_t length);
  Change changeOf(const View& view, Validity validity);

  Device& device_;
  const Stream& stream_;
  backend::Preparation preparation_;
  Lookup lookup_;
  std::vector<backend::Task> laterTasks_;
  std::vector<std::shared_ptr<Allocation>> held_;
  std::vector<Change> changes_;
  std::vector<Change> merges_;  // Inputs whose many ranges this step joins anyway.
};

}  // namespace hipsort::binding
