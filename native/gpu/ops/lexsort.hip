// Joins the columns into one string of bits for each element, in which a column takes only the bits
// that its range needs. An argsort then takes each word of that string, the lowest first. Only the
// device learns how many words there are, and it skips the others.
#include "ops/lexsort.h"

#include "gpu/block/elementwise.h"
#include "gpu/ops/dispatch/whole_sort.h"
#include "gpu/ops/sort/key_range.h"

namespace hipsort::gpu {
namespace {

// As many as one kernel takes. Any further columns make strings of their own.
constexpr unsigned kJoinedColumns = 8;
constexpr unsigned kWordBits = 64;

template <class To, class From>
HIPSORT_PORTABLE KeyOrder<To> resized(const KeyOrder<From>& order) {
  return {static_cast<To>(order.floatMask), static_cast<To>(order.flip),
          static_cast<To>(order.zeroShift), static_cast<To>(order.infinity),
          static_cast<To>(order.nanKey),    static_cast<To>(order.quietNan)};
}

// Where a column's bits lie in a string.
struct BitField {
  uint64_t least;
  uint32_t droppedBits;
  int32_t start;  // These two count from the first bit of the word at hand.
  int32_t end;
};

struct JoinedColumn {
  const void* data;
  uint32_t bits;
  KeyOrder<uint64_t> order;  // Each of its numbers is widened.
  KeySurvey survey;

  template <class Key>
  HIPSORT_DEVICE void addTo(uint64_t (&words)[kSpanPer], const TileShare& share,
                            const BitField& field) const {
    if (bits != 8 * sizeof(Key)) return;
    Word<Key> keys[kSpanPer];
    KeyArray<Key>{static_cast<const Key*>(data), resized<Key>(order)}.read(keys, share);
    const uint32_t down = field.droppedBits + greater(-field.start, 0);
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const Word<Key> code = (keys[i] - static_cast<Word<Key>>(field.least)) >> down;
      words[i] |= uint64_t{code} << greater(field.start, 0);
    }
  }
};

// What the device decides for a step. Each flag skips one of its sorts.
struct StepChoice {
  uint32_t skipsWide;
  uint32_t skipsNarrow;

  HIPSORT_DEVICE bool isNeedless() const { return skipsWide != 0 && skipsNarrow != 0; }
};

// Sorting by one word of one string.
struct WordStep {
  uint32_t firstBit = 0;
  uint32_t wordBytes;
  bool mayNarrow;  // A word with at most 32 bits in use then takes 4 bytes, and a sort of its own.
  size_t width;
  size_t length;
  StepChoice* choice;
  void* words;  // In the order so far.
  int32_t* indices;
  // These three are null in the first step, which is never needless.
  uint64_t* unordered = nullptr;  // The words in the input's order.
  int32_t* earlier = nullptr;     // A copy of the order so far.
  int32_t* moves = nullptr;       // The order of this step's words.

  HIPSORT_DEVICE size_t rowStartOf(size_t position) const {
    return width == length ? 0 : position - position % width;
  }

  // Calls use() with the words as their type.
  template <class Use>
  HIPSORT_DEVICE void withWords(StepChoice chosen, const Use& use) const {
    if (wordBytes == 2) return use(static_cast<uint16_t*>(words));
    if (wordBytes == 4 || chosen.skipsNarrow == 0) return use(static_cast<uint32_t*>(words));
    use(static_cast<uint64_t*>(words));
  }
};

struct JoinedColumns {
  JoinedColumn columns[kJoinedColumns];  // The last to decide comes first, in the lowest bits.
  uint32_t count;
};

__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    packWordsKernel(Launch launch, JoinedColumns joined, WordStep step) {
  __shared__ BitField fields[kJoinedColumns];
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const TileSpan span = joined.columns[0].survey.counts.spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();

  // Lay out the string.
  int32_t end = -static_cast<int32_t>(step.firstBit);
  for (unsigned number = 0; number < joined.count; ++number) {
    const JoinedColumn& column = joined.columns[number];
    PackedRange range = column.survey.result(blockScan);
    if (range.bits > column.survey.mostBits) range = {0, 0, column.bits};
    const int32_t start = end;
    end += static_cast<int32_t>(range.bits);
    if (threadIdx.x == 0) {
      fields[number] = {range.least, static_cast<uint32_t>(range.droppedBits), start, end};
    }
  }
  __syncthreads();
  const bool isNeedless = step.unordered != nullptr && end <= 0;
  const bool isNarrow = step.mayNarrow && end <= 32;
  const StepChoice choice{isNeedless || isNarrow, isNeedless || !isNarrow};
  if (launch.block() == 0 && threadIdx.x == 0) *step.choice = choice;
  if (isNeedless) return;

  // Pack.
  for (size_t first = span.first; first < span.end; first += kSpanTile) {
    const TileShare share(first, span.end);
    uint64_t words[kSpanPer]{};
    for (unsigned number = 0; number < joined.count; ++number) {
      const BitField& field = fields[number];
      if (field.end <= greater(field.start, 0) || field.start >= int32_t{kWordBits}) continue;
      const JoinedColumn& column = joined.columns[number];
      column.addTo<uint8_t>(words, share, field);
      column.addTo<uint16_t>(words, share, field);
      column.addTo<uint32_t>(words, share, field);
      column.addTo<uint64_t>(words, share, field);
    }
    const auto store = [&]<class T>(T* array) {
      T* const own = array + first + TileShare::column(0);
#pragma unroll
      for (unsigned i = 0; i < kSpanPer; ++i) {
        if (share.has(i)) own[i * kSubgroupLanes] = static_cast<T>(words[i]);
      }
    };
    step.unordered != nullptr ? store(step.unordered) : step.withWords(choice, store);
  }
}

__global__ void __launch_bounds__(kElementwiseThreads)
    orderWordsKernel(Launch launch, WordStep step) {
  vendor::awaitPreviousKernel();
  const StepChoice choice = *step.choice;
  if (choice.isNeedless()) return;
  const auto load = [&](size_t i) {
    const auto index = static_cast<uint32_t>(step.indices[i]);
    return WideItem::of(step.unordered[step.rowStartOf(i) + index], index);
  };
  forEachElement(launch, step.length, load, [&](size_t i, WideItem item) {
    step.earlier[i] = static_cast<int32_t>(item.index());
    step.withWords(choice, [&]<class T>(T* words) { words[i] = static_cast<T>(item.key()); });
  });
}

__global__ void __launch_bounds__(kElementwiseThreads)
    applyMovesKernel(Launch launch, WordStep step) {
  vendor::awaitPreviousKernel();
  if (step.choice->isNeedless()) return;
  forEachElement(
      launch, step.length,
      [&](size_t i) {
        return step.earlier[step.rowStartOf(i) + static_cast<uint32_t>(step.moves[i])];
      },
      [&](size_t i, int32_t index) { step.indices[i] = index; });
}

class LexSortTask {
 public:
  LexSortTask(const LexSort& op, const Target& target)
      : op_(op),
        context_(&target.context),
        hardware_(target.hardware),
        forcedAlgorithm_(target.forcedAlgorithm),
        recorded_(target.recorded),
        spans_(TileSpans::of(1, op.rows * op.width, target.hardware)) {
    std::ranges::reverse(op_.columns);
    size_t bits = 0;
    for (const SortColumn& column : op_.columns) bits += 8 * bytesOf(column.dtype);
    wordType_ = bits <= 16 ? DType::Uint16 : bits <= 32 ? DType::Uint32 : DType::Uint64;
    const size_t ordered = bits > kWordBits ? spans_.width : 0;
    summaries_ = layout_.add<KeySummary>(size_t{kJoinedColumns} * (spans_.count() + 1));
    choice_ = layout_.add<StepChoice>(1);
    words_ = layout_.add<std::byte>(spans_.width * bytesOf(wordType_));
    earlier_ = layout_.add<int32_t>(ordered);
    moves_ = layout_.add<int32_t>(ordered);
    // A sort's scratch doesn't depend on where its arrays are.
    const PartialSort unplaced = argsortOf(op.columns[0].data, op.indices);
    mayNarrow_ = wordType_ == DType::Uint64 && examinesKeys(unplaced, target, "rangeSort") &&
                 examinesKeys(narrowed(unplaced), target, "rangeSort");
    others_ = layout_.add<std::byte>(
        std::max({wideSort(unplaced).scratchBytes,
                  mayNarrow_ ? narrowSort(unplaced).scratchBytes : 0, ordered * sizeof(uint64_t)}));
  }

  size_t scratchBytes() const { return layout_.bytes(); }

  void operator()(Queue& queue, std::byte* scratch) const {
    WordStep step{.wordBytes = static_cast<uint32_t>(bytesOf(wordType_)),
                  .mayNarrow = mayNarrow_,
                  .width = op_.width,
                  .length = spans_.width,
                  .choice = choice_.in(scratch),
                  .words = words_.in(scratch),
                  .indices = op_.indices};
    for (size_t first = 0; first < op_.columns.size(); first += kJoinedColumns) {
      JoinedColumns joined{};
      joined.count =
          static_cast<uint32_t>(std::min<size_t>(op_.columns.size() - first, kJoinedColumns));
      uint32_t bits = 0;
      for (unsigned i = 0; i < joined.count; ++i) {
        joined.columns[i] = surveyed(queue, op_.columns[first + i],
                                     summaries_.in(scratch) + size_t{i} * (spans_.count() + 1));
        bits += joined.columns[i].bits;
      }
      for (step.firstBit = 0; step.firstBit < bits; step.firstBit += kWordBits) {
        queue.launchDependent(packWordsKernel, spans_.grid(), joined, step);
        sortWords(queue, step, others_.in(scratch));
        step.unordered = reinterpret_cast<uint64_t*>(others_.in(scratch));
        step.earlier = earlier_.in(scratch);
        step.moves = moves_.in(scratch);
      }
    }
  }

 private:
  PartialSort argsortOf(const void* words, int32_t* indices) const {
    PartialSort job{
        {words, wordType_, op_.rows, op_.width, op_.width}, {}, Zeros::Equal, op_.width};
    job.indices = indices;
    return job;
  }

  Target target() const { return {*context_, hardware_, forcedAlgorithm_, recorded_}; }

  SkippableTask wideSort(const PartialSort& job) const {
    if (mayNarrow_) return sampleSort(job, planSampleSort(job.problem(), hardware_));
    return wholeSort(job, target());
  }

  static PartialSort narrowed(PartialSort job) {
    job.input.dtype = DType::Uint32;
    return job;
  }

  SkippableTask narrowSort(const PartialSort& job) const {
    return wholeSort(narrowed(job), target());
  }

  void sortWords(Queue& queue, const WordStep& step, std::byte* scratch) const {
    const bool isFirst = step.moves == nullptr;
    const PartialSort job = argsortOf(step.words, isFirst ? op_.indices : step.moves);
    if (!isFirst) queue.launchDependent(orderWordsKernel, elementwiseGrid(step.length), step);
    if (mayNarrow_) narrowSort(job).enqueue(queue, scratch, &step.choice->skipsNarrow);
    wideSort(job).enqueue(queue, scratch, &step.choice->skipsWide);
    if (!isFirst) queue.launchDependent(applyMovesKernel, elementwiseGrid(step.length), step);
  }

  JoinedColumn surveyed(Queue& queue, const SortColumn& column, KeySummary* summaries) const {
    return withUnsigned(bytesOf(column.dtype), [&]<class Key>(Key) {
      constexpr uint32_t kBits = 8 * sizeof(Key);
      const auto order = KeyOrder<Key>::of(column.dtype, column.order, Zeros::Equal);
      // To save only a few bits isn't worth a read of the column.
      const KeySurvey survey{{spans_, nullptr, nullptr}, kBits - kBits / 8, summaries};
      survey.enqueue(queue, KeyArray<Key>{static_cast<const Key*>(column.data), order});
      return JoinedColumn{column.data, kBits, resized<uint64_t>(order), survey};
    });
  }

  LexSort op_;
  Context* context_;
  Hardware hardware_;
  std::string forcedAlgorithm_;
  bool recorded_;
  TileSpans spans_;
  DType wordType_;
  bool mayNarrow_;
  ScratchLayout layout_;
  ScratchArray<KeySummary> summaries_;
  ScratchArray<StepChoice> choice_;
  ScratchArray<std::byte> words_;
  ScratchArray<int32_t> earlier_;
  ScratchArray<int32_t> moves_;
  ScratchArray<std::byte> others_;
};

}  // namespace

Task prepare(const LexSort& op, const Target& target) {
  const LexSortTask task(op, target);
  return {task.scratchBytes(), task};
}

}  // namespace hipsort::gpu
