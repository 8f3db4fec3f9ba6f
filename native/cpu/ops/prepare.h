// Turns an operation into a task. Each is defined in the file of that operation's name.
#pragma once

#include "cpu/runtime/task.h"
#include "ops/operation.h"

namespace hipsort::cpu {

Task prepare(const ArgSort& op);
Task prepare(const Cast& op);
Task prepare(const Compare& op);
Task prepare(const FillMasked& op);
Task prepare(const FindAndListRuns& op);
Task prepare(const FindRuns& op);
Task prepare(const Gather& op);
Task prepare(const LexSort& op);
Task prepare(const ListRuns& op);
Task prepare(const MakeMask& op);
Task prepare(const NonZero& op);
Task prepare(const PickQuantiles& op);
Task prepare(const PrefixTopK& op);
Task prepare(const RaggedSort& op);
Task prepare(const RaggedTopK& op);
Task prepare(const Rank& op);
Task prepare(const Reduce& op);
Task prepare(const RestoreMasked& op);
Task prepare(const Sample& op);
Task prepare(const Scan& op);
Task prepare(const Scores& op);
Task prepare(const SearchSorted& op);
Task prepare(const SelectQuantiles& op);
Task prepare(const Sort& op);
Task prepare(const SortPairs& op);
Task prepare(const SplitLastTie& op);
Task prepare(const StridedSum& op);
Task prepare(const Take& op);
Task prepare(const TopK& op);
Task prepare(const Transpose& op);

Task prepare(const ReadOnce& op);
Task prepare(const VendorSort& op);

}  // namespace hipsort::cpu
