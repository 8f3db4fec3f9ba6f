#include "ops/cast.h"

#include <atomic>

#include "common/host_memory.h"
#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

template <class From, class To>
void castChunk(const Cast& op, const Converter<From, To> convert, Chunk chunk) {
  const auto* from = static_cast<const From*>(op.data);
  auto* to = static_cast<To*>(op.values);
  ErrorWord error = 0;
  for (size_t i = chunk.first; i < chunk.end(); ++i) {
    bool fits = true;
    to[i] = convert(from[i], fits);
    if (!fits && error == 0 && isSet(op.valid, i)) error = Cast::errorAt(i);
  }
  if (error != 0) std::atomic_ref(*op.error).store(error, std::memory_order_relaxed);
}

}  // namespace

Task prepare(const Cast& op) {
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            preferHugePages(op.values, op.length * bytesOf(op.to));
            streamChunks<uint64_t>(op.length, threads, [&](Chunk chunk) {
              withConverter(op, [&](auto convert) { castChunk(op, convert, chunk); });
            });
          }};
}

}  // namespace hipsort::cpu
