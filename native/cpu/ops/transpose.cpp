// Moves square tiles, whose lines of input and output both stay in the cache.
#include "ops/transpose.h"

#include "common/dtype.h"
#include "cpu/runtime/workspace.h"

namespace hipsort::cpu {
namespace {

constexpr size_t kTileSide = 32;

template <class Element>
void transposeTiles(const Transpose& op, Chunk tiles) {
  const size_t across = ceilDiv(op.columns, kTileSide);
  const size_t down = ceilDiv(op.rows, kTileSide);
  for (size_t tile = tiles.first; tile < tiles.end(); ++tile) {
    const size_t start = tile / across / down * op.rows * op.columns;
    const Element* from = static_cast<const Element*>(op.from) + start;
    Element* to = static_cast<Element*>(op.to) + start;
    const size_t top = tile / across % down * kTileSide;
    const size_t left = tile % across * kTileSide;
    const size_t bottom = std::min(top + kTileSide, op.rows);
    for (size_t column = left; column < std::min(left + kTileSide, op.columns); ++column) {
      for (size_t row = top; row < bottom; ++row)
        to[column * op.rows + row] = from[row * op.columns + column];
    }
  }
}

}  // namespace

Task prepare(const Transpose& op) {
  const size_t tiles = op.batches * ceilDiv(op.rows, kTileSide) * ceilDiv(op.columns, kTileSide);
  const size_t threads =
      threadsFor(op.batches * op.rows * op.columns, 2 * kSortedKeysPerThread, threadCount());
  return {0, [=](std::byte* /*scratch*/) {
            withUnsigned(op.elementBytes, [&]<class Element>(Element) {
              forEachChunk(tiles, threads,
                           [&](Chunk chunk) { transposeTiles<Element>(op, chunk); });
            });
          }};
}

}  // namespace hipsort::cpu
