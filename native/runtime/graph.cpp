#include "runtime/graph.h"

#include <algorithm>

namespace hipsort {
namespace {

constexpr size_t kErrorPageBytes = 1024;
constexpr size_t kWordsPerPage = kErrorPageBytes / sizeof(ErrorWord);
// A guess at what the host and a GPU runtime keep for each task.
constexpr size_t kBytesPerTask = 16 << 10;

}  // namespace

ErrorSlot ErrorPages::add(ErrorMessage message, Device& device, const Stream& stream) {
  if (words == pages.size() * kWordsPerPage) {
    pages.push_back(device.memory().acquire(kErrorPageBytes, &stream));
  }
  return {pages.back(), words++ % kWordsPerPage, message};
}

Graph::Graph(Device& device, const ErrorPages& errorPages)
    : device_(device), errorPages_(errorPages.pages) {
  for (const auto& page : errorPages_) {
    const Span span{page.get(), 0, kErrorPageBytes};
    add({zeroTask(span), {{}, {span}}, {}, {}});
  }
}

// Every launch writes the scratch, so its last write is the latest launch.
Graph::~Graph() {
  if (replay_) scratch_->keepUntilIdle(replay_);
}

void Graph::add(Step step) {
  for (const Span& read : step.access.reads) own(read, access_.reads, read_);
  for (const Span& write : step.access.writes) own(write, access_.writes, written_);
  tasks_.push_back(std::move(step.task));
  effects_.push_back({std::move(step.access), std::move(step.errorSlots)});
  if (step.revision) revisions_.push_back(std::move(step.revision));
  if (step.owner) owned_.push_back(std::move(step.owner));
}

void Graph::own(const Span& span, std::vector<Span>& spans, std::set<const Allocation*>& known) {
  if (!known.insert(span.allocation).second) return;
  owned_.push_back(span.allocation->shared_from_this());
  spans.push_back(span.part(0, 0));
}

void Graph::finish(const Stream& stream) {
  if (tasks_.empty()) return;
  const size_t bytes = std::ranges::max(tasks_, {}, &backend::Task::scratchBytes).scratchBytes;
  scratch_ = device_.memory().acquire(bytes, &stream);
  access_.writes.push_back({scratch_.get(), 0, 0});
  externalMemory_.emplace(tasks_.size() * kBytesPerTask);
  recordReplay();
}

unsigned Graph::revision() const {
  unsigned sum = 0;
  for (const auto& ofStep : revisions_) sum += ofStep();
  return sum;
}

void Graph::recordReplay() {
  if (replay_) scratch_->keepUntilIdle(replay_);
  replay_ = device_.driver().record([this](backend::Queue& queue) { enqueueTasks(queue); });
  replayRevision_ = revision();
}

void Graph::enqueueTasks(backend::Queue& queue) const {
  for (const backend::Task& task : tasks_) task.enqueue(queue, scratch_->data);
}

void Graph::launch(const std::shared_ptr<Stream>& stream) {
  if (tasks_.empty()) return;
  if (replay_ && revision() != replayRevision_) recordReplay();
  Access access = access_;
  std::shared_ptr<Allocation> words;
  if (!errorPages_.empty()) {
    words = device_.pinnedMemory().acquire(errorPages_.size() * kErrorPageBytes, nullptr);
    access.writes.push_back({words.get(), 0, 0});
  }
  const Job job = device_.submitOrdered(stream, access, [&](backend::Queue& queue) {
    if (replay_) {
      replay_->launch(queue);
    } else {
      enqueueTasks(queue);
    }
    for (size_t i = 0; i < errorPages_.size(); ++i) {
      queue.copy(words->data + i * kErrorPageBytes, errorPages_[i]->data, kErrorPageBytes);
    }
  });
  for (const auto& [touched, slots] : effects_) {
    DeferredErrors errors;
    for (const ErrorSlot& slot : slots) {
      const size_t page = std::ranges::find(errorPages_, slot.allocation) - errorPages_.begin();
      errors.push_back(
          ErrorSlot{words, page * kWordsPerPage + slot.number, slot.message}.errorOf(job));
    }
    touched.propagateErrors(std::move(errors));
  }
}

}  // namespace hipsort
