// Few values take a binary search each. Where many share one row, they search a tree of its keys:
// the top in shared memory, and below it nodes of 32 bytes, which settle 2 or 3 steps with one
// load.
#include <bit>

#include "gpu/block/aligned_row.h"
#include "gpu/block/elementwise.h"
#include "gpu/runtime/task.h"
#include "gpu/vendor/instructions.h"
#include "ops/searchsorted.h"

namespace hipsort::gpu {
namespace {

template <class W>
constexpr unsigned kNodeKeys = 32 / sizeof(W);
// With the widest keys, the last two steps probe the row itself, which spares a copy of it. Other
// keys would take three steps, and those cost more than the copy.
template <class Key>
constexpr unsigned kLowestLevel = sizeof(Key) == 8 ? 1 : 0;
constexpr unsigned kMostTopDepth = 12;
// Few large blocks leave more of the first-level cache than many copies of the top would.
constexpr unsigned kSearchThreads = 512;
constexpr unsigned kSearchBlocksPerUnit = 2;
constexpr size_t kSearchesPerBlock = size_t{kSearchThreads} * kElementsPerThread;

// Level 0 is the row's keys, and each further level has the last key of every whole node below.
// The top level follows them, in breadth-first order from slot 1, which spreads it over the banks.
// All is padded with the greatest word, which no search counts.
struct SearchTree {
  uint32_t width;
  unsigned nodeKeysLog2;
  unsigned lowest;  // The first level that is stored.
  unsigned levels;  // Below the top.
  unsigned topDepth;
  size_t topStart;

  static SearchTree of(size_t width, unsigned nodeKeysLog2, unsigned lowest) {
    SearchTree tree{static_cast<uint32_t>(width), nodeKeysLog2, lowest, 0, 0, 0};
    while (tree.keysOf(tree.levels) >> kMostTopDepth != 0)
      tree.topStart += tree.slotsOf(tree.levels++);
    while (tree.keysOf(tree.levels) >> tree.topDepth != 0) ++tree.topDepth;
    return tree;
  }

  HIPSORT_PORTABLE uint32_t keysOf(unsigned level) const { return width >> (nodeKeysLog2 * level); }
  HIPSORT_PORTABLE uint32_t slotsOf(unsigned level) const {
    return level < lowest ? 0 : (keysOf(level + 1) + 1) << nodeKeysLog2;
  }
  HIPSORT_PORTABLE size_t slots() const { return topStart + (size_t{1} << topDepth); }
};

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    binarySearchKernel(Launch launch, SearchSorted op, KeyOrder<Key> order) {
  const size_t i = launch.block() * kElementwiseThreads + threadIdx.x;
  if (i >= op.input.count * op.valuesPerRow) return;
  const size_t rowStart = i / op.valuesPerRow * op.input.width;
  const Key sought = order.encode(static_cast<const Key*>(op.values)[i]);
  uint32_t found = 0;
  for (auto places = static_cast<uint32_t>(op.input.width) + 1; places > 1; places -= places / 2) {
    const size_t probe = rowStart + found + places / 2 - 1;
    const Key key = order.encode(static_cast<const Key*>(op.input.data)[probe]);
    const bool counts = isSet(op.valid, probe);
    if (counts && (key < sought || (op.right && key == sought))) found += places / 2;
  }
  op.positions[i] = static_cast<int32_t>(found);
}

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    buildSearchTreeKernel(Launch launch, const Key* row, const uint32_t* valid, KeyOrder<Key> order,
                          SearchTree tree, Word<Key>* slots) {
  const auto load = [&](size_t slot) -> Word<Key> {
    unsigned level = 0;
    for (; level < tree.levels && slot >= tree.slotsOf(level); ++level) slot -= tree.slotsOf(level);
    auto number = static_cast<uint32_t>(slot) + 1;  // In its level, from 1.
    if (level == tree.levels && slot > 0) {
      const unsigned depth = bitWidth(--number);
      number = (2 * number + 1 - (1U << depth)) << (tree.topDepth - depth);
    }
    if (number > tree.keysOf(level)) return ~Word<Key>{0};
    const uint32_t at = (number << (tree.nodeKeysLog2 * level)) - 1;
    return isSet(valid, at) ? order.encode(row[at]) : ~Word<Key>{0};
  };
  forEachElement(launch, tree.slots(), load,
                 [&](size_t slot, Word<Key> key) { slots[slot] = key; });
}

template <class W>
HIPSORT_DEVICE uint32_t countBelow(const W* halfOfNode, W limit) {
  const Vector<W> keys{*reinterpret_cast<const uint4*>(halfOfNode)};
  uint32_t count = 0;
#pragma unroll
  for (unsigned i = 0; i < Vector<W>::kElements; ++i) count += keys[i] < limit ? 1 : 0;
  return count;
}

template <class Key>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSearchThreads, kSearchBlocksPerUnit)
    searchTreeKernel(Launch launch, SearchSorted op, KeyOrder<Key> order, SearchTree tree,
                     const Word<Key>* slots, size_t blocks) {
  using W = Word<Key>;
  __shared__ W top[1 << kMostTopDepth];
  vendor::awaitPreviousKernel();
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < 1U << tree.topDepth; i += kSearchThreads) {
    top[i] = slots[tree.topStart + i];
  }
  if (threadIdx.x == 0) top[0] = op.lengthOf(0);  // Slot 0 is no node.
  __syncthreads();
  for (size_t first = launch.block() * kSearchesPerBlock + threadIdx.x; first < op.valuesPerRow;
       first += blocks * kSearchesPerBlock) {
    W limits[kElementsPerThread];
    uint32_t found[kElementsPerThread];
#pragma unroll
    for (unsigned i = 0; i < kElementsPerThread; ++i) {
      const size_t at = lesser(first + i * kSearchThreads, op.valuesPerRow - 1);
      limits[i] = W{order.encode(static_cast<const Key*>(op.values)[at])} + (op.right ? 1 : 0);
      found[i] = 1;
    }
    for (unsigned depth = 0; depth < tree.topDepth; ++depth) {
#pragma unroll
      for (unsigned i = 0; i < kElementsPerThread; ++i) {
        found[i] = 2 * found[i] + (top[found[i]] < limits[i] ? 1 : 0);
      }
    }
    // An unsorted top could lead into its padding.
#pragma unroll
    for (uint32_t& own : found) own = lesser(own - (1U << tree.topDepth), tree.keysOf(tree.levels));
    const W* nodes = slots + tree.topStart;
    for (unsigned level = tree.levels; level-- > kLowestLevel<Key>;) {
      nodes -= tree.slotsOf(level);
#pragma unroll
      for (unsigned i = 0; i < kElementsPerThread; ++i) {
        const W* const node = nodes + found[i] * kNodeKeys<W>;
        found[i] = found[i] * kNodeKeys<W> + countBelow(node, limits[i]);
        if (sizeof(W) == 4) found[i] += countBelow(node + kNodeKeys<W> / 2, limits[i]);
      }
      // Wide keys have many levels, so the second half is loaded only where it matters.
#pragma unroll
      for (unsigned i = 0; i < kElementsPerThread; ++i) {
        if (sizeof(W) == 8 && found[i] % kNodeKeys<W> == kNodeKeys<W> / 2)
          found[i] += countBelow(nodes + found[i], limits[i]);
      }
    }
    if (kLowestLevel<Key> > 0 && tree.levels > 0) {
#pragma unroll
      for (uint32_t& own : found) own *= kNodeKeys<W>;
#pragma unroll
      for (unsigned step = kNodeKeys<W> / 2; step > 0; step /= 2) {
        Key keys[kElementsPerThread];
#pragma unroll
        for (unsigned i = 0; i < kElementsPerThread; ++i)
          keys[i] = static_cast<const Key*>(op.input.data)[lesser(found[i] + step, tree.width) - 1];
#pragma unroll
        for (unsigned i = 0; i < kElementsPerThread; ++i) {
          const uint32_t through = found[i] + step;
          if (through <= tree.width && order.encode(keys[i]) < limits[i] &&
              isSet(op.valid, through - 1))
            found[i] = through;
        }
      }
    }
#pragma unroll
    for (unsigned i = 0; i < kElementsPerThread; ++i) {
      const size_t at = first + i * kSearchThreads;
      const bool wrapped = op.right && limits[i] == 0;
      if (at < op.valuesPerRow)
        op.positions[at] = static_cast<int32_t>(wrapped ? top[0] : found[i]);
    }
  }
}

template <class Key>
Task searchTask(const SearchSorted& op, const Hardware& hardware) {
  const auto order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Equal);
  // While the binary searches are all resident, their loads overlap, and a tree gains nothing.
  if (op.input.count > 1 || op.valuesPerRow < op.input.width / 8 ||
      !hardware.reachesPerUnit("searchTree", op.valuesPerRow)) {
    const size_t blocks = ceilDiv<size_t>(op.input.count * op.valuesPerRow, kElementwiseThreads);
    return {0, [=](Queue& queue, std::byte* /*scratch*/) {
              queue.launch(binarySearchKernel<Key>, {blocks, kElementwiseThreads}, op, order);
            }};
  }
  const SearchTree tree =
      SearchTree::of(op.input.width, std::countr_zero(kNodeKeys<Word<Key>>), kLowestLevel<Key>);
  const size_t blocks = std::min(ceilDiv(op.valuesPerRow, kSearchesPerBlock),
                                 size_t{hardware.computeUnits} * kSearchBlocksPerUnit);
  return {tree.slots() * sizeof(Word<Key>), [=](Queue& queue, std::byte* scratch) {
            auto* slots = reinterpret_cast<Word<Key>*>(scratch);
            queue.launch(buildSearchTreeKernel<Key>, elementwiseGrid(tree.slots()),
                         static_cast<const Key*>(op.input.data), op.valid, order, tree, slots);
            queue.launchDependent(searchTreeKernel<Key>, {blocks, kSearchThreads}, op, order, tree,
                                  slots, blocks);
          }};
}

}  // namespace

Task prepare(const SearchSorted& op, const Target& target) {
  return withUnsigned(bytesOf(op.input.dtype),
                      [&]<class Key>(Key) { return searchTask<Key>(op, target.hardware); });
}

}  // namespace hipsort::gpu
