// Values that live on a device can't be checked before a call returns. So the output of such a
// call, and all that is computed from it, carries a mark that a download checks.
#pragma once

#include <memory>
#include <vector>

#include "common/error_word.h"
#include "runtime/stream.h"

namespace hipsort {

// What one queued operation will find out about its resident values.
struct Verdict {
  std::shared_ptr<FaultWord> word;  // In pinned memory.
  size_t extent;
  Job job;
};

using Verdicts = std::vector<std::shared_ptr<const Verdict>>;

// Waits for the verdicts, and throws if one is a fault.
void checkVerdicts(const Verdicts& verdicts);

// The verdicts that each byte range of one block depends on.
class Marks {
 public:
  // Adds those of [begin, end) that are, or may turn out to be, faults.
  void collect(size_t begin, size_t end, Verdicts& verdicts);
  void overwrite(size_t begin, size_t end, const Verdicts& verdicts);
  void clear() { marks_.clear(); }

 private:
  struct Mark {
    size_t begin;
    size_t end;
    std::shared_ptr<const Verdict> verdict;
  };

  void dropCleared();

  std::vector<Mark> marks_;
};

}  // namespace hipsort
