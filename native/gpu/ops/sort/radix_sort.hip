// Sorts through the vendor's radix sorts: encode the keys, sort, and write the results out.
#include "common/error.h"
#include "gpu/block/elementwise.h"
#include "gpu/ops/rows/item_io.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/vendor/radix_sort.h"
#include "ops/baselines.h"

namespace hipsort::gpu {
namespace {

// Rows that one vendor call sorts. They hold fewer than 2^31 items.
struct RowBatch {
  size_t firstRow;
  uint32_t rows;
  uint32_t width;

  HIPSORT_PORTABLE uint32_t items() const { return rows * width; }
  HIPSORT_DEVICE uint32_t rowOf(uint32_t item) const { return rows == 1 ? 0 : item / width; }
};

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    encodeKernel(Launch launch, ItemReader<Key> reader, RowBatch batch, Key* keys,
                 int32_t* indices) {
  const auto load = [&](size_t i) {
    const uint32_t row = batch.rowOf(static_cast<uint32_t>(i));
    const uint32_t column = static_cast<uint32_t>(i) - row * batch.width;
    const size_t at = (batch.firstRow + row) * reader.stride + column;
    const uint32_t position = reader.positions != nullptr ? reader.positions[at] : column;
    const Key key = reader.order.encode(reader.data[at]);
    return Item<Key>::of(reader.masked(key, batch.firstRow + row, position), position);
  };
  forEachElement(launch, batch.items(), load, [&](size_t i, Item<Key> item) {
    keys[i] = static_cast<Key>(item.key());
    if (indices != nullptr) indices[i] = static_cast<int32_t>(item.index());
  });
}

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    writeSortedKernel(Launch launch, ItemWriter<Key> writer, RowBatch batch, const Key* keys,
                      const int32_t* indices) {
  const RowBatch kept{batch.firstRow, batch.rows, writer.k};
  const auto load = [&](size_t i) {
    const uint32_t at = static_cast<uint32_t>(i) +
                        kept.rowOf(static_cast<uint32_t>(i)) * (batch.width - kept.width);
    return Item<Key>::of(writer.keys != nullptr ? keys[at] : 0,
                         indices != nullptr ? indices[at] : 0);
  };
  forEachElement(launch, kept.items(), load, [&](size_t i, Item<Key> item) {
    const uint32_t row = kept.rowOf(static_cast<uint32_t>(i));
    writer.write(batch.firstRow + row, static_cast<uint32_t>(i) - row * kept.width, item);
  });
}

__global__ void __launch_bounds__(kElementwiseThreads)
    rowOffsetsKernel(Launch launch, RowBatch batch, int32_t* offsets) {
  forEachElement(
      launch, size_t{batch.rows} + 1,
      [&](size_t row) { return static_cast<int32_t>(row * batch.width); },
      [&](size_t row, int32_t offset) { offsets[row] = offset; });
}

void fillRowOffsets(Queue& queue, RowBatch batch, int32_t* offsets) {
  queue.launch(rowOffsetsKernel, elementwiseGrid(size_t{batch.rows} + 1), batch, offsets);
}

template <class Key>
class RadixSortTask {
 public:
  RadixSortTask(const PartialSort& job, const RadixSortPlan& plan, Context& context)
      : reader_(ItemReader<Key>::of(job)),
        writer_(ItemWriter<Key>::of(job)),
        plan_(plan),
        hasIndices_(job.needsIndices()),
        // A whole output can be one of the vendor's two buffers.
        keysInOutput_(job.k == reader_.width && job.keys != nullptr),
        indicesInOutput_(job.k == reader_.width && job.indices != nullptr) {
    // A vendor's needs don't always grow with the size, so ask about the last batch too.
    const size_t lastRow = (reader_.rows - 1) / plan.batchRows * plan.batchRows;
    for (const size_t firstRow : {size_t{0}, lastRow}) {
      Temporary query{};
      context.call("sizing a radix sort",
                   [&] { return sortOf(batchAt(firstRow)).run(query, nullptr); });
      temporaryBytes_ = std::max(temporaryBytes_, query.bytes);
      if (lastRow == 0) break;
    }
    const size_t items = batchAt(0).items();
    temporary_ = layout_.add<std::byte>(std::max<size_t>(temporaryBytes_, 1));
    offsets_ = layout_.add<int32_t>(plan.segmented ? plan.batchRows + 1 : 0);
    keys_ = {layout_.add<Key>(keysInOutput_ ? 0 : items), layout_.add<Key>(items)};
    indices_ = {layout_.add<int32_t>(hasIndices_ && !indicesInOutput_ ? items : 0),
                layout_.add<int32_t>(hasIndices_ ? items : 0)};
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  void operator()(Queue& queue, std::byte* scratch) const {
    if (plan_.segmented) fillRowOffsets(queue, batchAt(0), offsets_.in(scratch));
    for (size_t firstRow = 0; firstRow < reader_.rows; firstRow += plan_.batchRows) {
      sortBatch(queue, scratch, batchAt(firstRow));
    }
  }

 private:
  RowBatch batchAt(size_t firstRow) const {
    return {firstRow, static_cast<uint32_t>(std::min(plan_.batchRows, reader_.rows - firstRow)),
            reader_.width};
  }

  RadixSort<Key> sortOf(const RowBatch& batch) const {
    return {{},
            {},
            hasIndices_,
            static_cast<int>(batch.items()),
            plan_.segmented ? static_cast<int>(batch.rows) : 0,
            nullptr};
  }

  void sortBatch(Queue& queue, std::byte* scratch, const RowBatch& batch) const {
    const size_t start = batch.firstRow * batch.width;
    RadixSort<Key> sort = sortOf(batch);
    if (plan_.segmented) sort.offsets = offsets_.in(scratch);
    sort.keys = {keysInOutput_ ? writer_.keys + start : keys_[0].in(scratch), keys_[1].in(scratch)};
    if (hasIndices_) {
      sort.payload = {indicesInOutput_ ? writer_.indices + start : indices_[0].in(scratch),
                      indices_[1].in(scratch)};
    }
    queue.launch(encodeKernel<Key>, elementwiseGrid(batch.items()), reader_, batch,
                 sort.keys.current, sort.payload.current);
    Temporary temporary{temporary_.in(scratch), temporaryBytes_};
    queue.onStream("a radix sort",
                   [&](vendor::Stream stream) { return sort.run(temporary, stream); });

    if (writer_.keys == nullptr && sort.payload.current == writer_.indices + start) return;
    queue.launch(writeSortedKernel<Key>, elementwiseGrid(size_t{batch.rows} * writer_.k), writer_,
                 batch, sort.keys.current, sort.payload.current);
  }

  ItemReader<Key> reader_;
  ItemWriter<Key> writer_;
  RadixSortPlan plan_;
  bool hasIndices_;
  bool keysInOutput_;
  bool indicesInOutput_;
  size_t temporaryBytes_ = 0;
  ScratchLayout layout_;
  ScratchArray<std::byte> temporary_;
  ScratchArray<int32_t> offsets_;
  std::array<ScratchArray<Key>, 2> keys_;
  std::array<ScratchArray<int32_t>, 2> indices_;
};

vendor::Status runBare(const BareSort& sort, Temporary& temporary, vendor::Stream stream) {
  if (sort.operation.call == VendorSort::Call::SegmentedMerge)
    return sort.segmentedMerge(temporary, stream);
  return withUnsigned(bytesOf(sort.operation.input.dtype),
                      [&](auto key) { return sort.radix<decltype(key)>(temporary, stream); });
}

}  // namespace

Task radixSort(const PartialSort& job, const RadixSortPlan& plan, Context& context) {
  return withUnsigned(bytesOf(job.input.dtype), [&](auto key) {
    const RadixSortTask<decltype(key)> task(job, plan, context);
    return Task{task.scratchBytes(), task};
  });
}

Task prepare(const VendorSort& operation, const Target& target) {
  if (operation.call == VendorSort::Call::SegmentedMerge && bytesOf(operation.input.dtype) != 4) {
    fail(ErrorCode::InvalidArgValue, "the segmentedMerge peer is built for 32-bit keys only");
  }
  Temporary query{};
  target.context.call("sizing a vendor's sort",
                      [&] { return runBare({operation, nullptr}, query, nullptr); });
  const RowBatch batch{0, static_cast<uint32_t>(operation.input.count),
                       static_cast<uint32_t>(operation.input.width)};
  ScratchLayout layout;
  const auto temporary = layout.add<std::byte>(query.bytes);
  const auto offsets = layout.add<int32_t>(size_t{batch.rows} + 1);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            const bool ragged = operation.offsets != nullptr;
            if (operation.call != VendorSort::Call::Radix && !ragged)
              fillRowOffsets(queue, batch, offsets.in(scratch));
            Temporary placed{temporary.in(scratch), query.bytes};
            queue.onStream("a vendor's sort", [&](vendor::Stream stream) {
              return runBare({operation, ragged ? operation.offsets : offsets.in(scratch)}, placed,
                             stream);
            });
          }};
}

}  // namespace hipsort::gpu
