// Turns an operation into a task. Each is defined in the file of that operation's name.
#pragma once

#include "gpu/runtime/task.h"
#include "ops/operation.h"

namespace hipsort::gpu {

Task prepare(const ArgSort& op, const Target& target);
Task prepare(const Cast& op, const Target& target);
Task prepare(const Compare& op, const Target& target);
Task prepare(const FillMasked& op, const Target& target);
Task prepare(const FindAndListRuns& op, const Target& target);
Task prepare(const FindRuns& op, const Target& target);
Task prepare(const Gather& op, const Target& target);
Task prepare(const LexSort& op, const Target& target);
Task prepare(const ListRuns& op, const Target& target);
Task prepare(const MakeMask& op, const Target& target);
Task prepare(const NonZero& op, const Target& target);
Task prepare(const PickQuantiles& op, const Target& target);
Task prepare(const PrefixTopK& op, const Target& target);
Task prepare(const RaggedSort& op, const Target& target);
Task prepare(const RaggedTopK& op, const Target& target);
Task prepare(const Rank& op, const Target& target);
Task prepare(const Reduce& op, const Target& target);
Task prepare(const RestoreMasked& op, const Target& target);
Task prepare(const Sample& op, const Target& target);
Task prepare(const Scan& op, const Target& target);
Task prepare(const Scores& op, const Target& target);
Task prepare(const SearchSorted& op, const Target& target);
Task prepare(const SelectQuantiles& op, const Target& target);
Task prepare(const Sort& op, const Target& target);
Task prepare(const SortPairs& op, const Target& target);
Task prepare(const SplitLastTie& op, const Target& target);
Task prepare(const StridedSum& op, const Target& target);
Task prepare(const Take& op, const Target& target);
Task prepare(const TopK& op, const Target& target);
Task prepare(const Transpose& op, const Target& target);

Task prepare(const ReadOnce& op, const Target& target);
Task prepare(const VendorSort& op, const Target& target);

}  // namespace hipsort::gpu
