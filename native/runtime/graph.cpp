#include "runtime/graph.h"

#include <algorithm>

namespace hipsort {
namespace {

constexpr size_t kFaultBlockBytes = 1024;
constexpr size_t kWordsPerBlock = kFaultBlockBytes / sizeof(FaultWord);

}  // namespace

// Every launch writes the scratch, so that knows the last.
Graph::~Graph() {
  if (replay_) scratch_->keepUntilIdle(replay_);
}

FaultCheck Graph::addFaultWord(size_t extent, const Stream& stream) {
  if (faultWords_ == faultBlocks_.size() * kWordsPerBlock) {
    const auto block = device_.memory().acquire(kFaultBlockBytes, &stream);
    addZeroing({block.get(), 0, kFaultBlockBytes});
    faultBlocks_.push_back(block);
  }
  return {faultBlocks_.back(), faultWords_++ % kWordsPerBlock, extent};
}

void Graph::add(Step step, std::string_view algorithm) {
  add(device_.driver().prepare(step.operation, {algorithm, true}),
      {std::move(step.access), step.check});
  if (step.owner) owned_.push_back(std::move(step.owner));
}

void Graph::addZeroing(Span span) {
  if (span.bytes == 0) return;
  const auto zero = [data = span.data(), bytes = span.bytes](backend::Queue& queue, std::byte*) {
    queue.zero(data, bytes);
  };
  add({0, zero}, {{{}, {span}}, {}});
}

void Graph::add(backend::Task task, Effect effect) {
  for (const Span& read : effect.access.reads) own(read, access_.reads, read_);
  for (const Span& write : effect.access.writes) own(write, access_.writes, written_);
  tasks_.push_back(std::move(task));
  effects_.push_back(std::move(effect));
}

void Graph::own(const Span& span, std::vector<Span>& spans, std::set<const Block*>& known) {
  if (!known.insert(span.block).second) return;
  owned_.push_back(span.block->shared_from_this());
  spans.push_back(span.part(0, 0));
}

void Graph::finish(const Stream& stream) {
  if (tasks_.empty()) return;
  const size_t bytes = std::ranges::max(tasks_, {}, &backend::Task::scratchBytes).scratchBytes;
  scratch_ = device_.memory().acquire(bytes, &stream);
  access_.writes.push_back({scratch_.get(), 0, 0});
  replay_ = device_.driver().record(
      [tasks = std::move(tasks_), scratch = scratch_->data](backend::Queue& queue) {
        for (const backend::Task& task : tasks) task.enqueue(queue, scratch);
      });
}

void Graph::launch(const std::shared_ptr<Stream>& stream) {
  if (!replay_) return;
  Access access = access_;
  std::shared_ptr<Block> words;
  if (!faultBlocks_.empty()) {
    words = device_.pinnedMemory().acquire(faultBlocks_.size() * kFaultBlockBytes, nullptr);
    access.writes.push_back({words.get(), 0, 0});
  }
  const Job job = device_.submitUnmarked(stream, access, [&](backend::Queue& queue) {
    replay_->launch(queue);
    for (size_t i = 0; i < faultBlocks_.size(); ++i) {
      queue.copy(words->data + i * kFaultBlockBytes, faultBlocks_[i]->data, kFaultBlockBytes);
    }
  });
  for (const auto& [touched, check] : effects_) {
    std::shared_ptr<const Verdict> verdict;
    if (check) {
      const size_t block = std::ranges::find(faultBlocks_, check->block) - faultBlocks_.begin();
      verdict =
          FaultCheck{words, block * kWordsPerBlock + check->number, check->extent}.verdictOf(job);
    }
    touched.passMarks(std::move(verdict));
  }
}

}  // namespace hipsort
