// One value a segment. Each element is read once.
#include <bit>
#include <optional>

#include "gpu/ops/even_share.h"
#include "ops/reduce.h"

namespace hipsort::gpu {
namespace {

struct IndexWriter {
  int32_t* indices;

  // An empty segment's item is padding, whose index is -1.
  template <class T>
  HIPSORT_DEVICE void write(size_t segment, T best, size_t /*length*/) const {
    indices[segment] = static_cast<int32_t>(best.index());
  }
};

template <class Reducer, class Writer>
__global__ void __launch_bounds__(kReduceThreads)
    reduceSpanKernel(Launch launch, EvenShare<Reducer> spans, Writer writer) {
  using Bits = typename Reducer::Bits;
  __shared__ Word<Bits> staged[kReduceTile];
  const auto write = [&](const Part& part, typename Reducer::Partial partial) {
    if (spans.parts.isSegment(part))
      writer.write(part.number - 1, partial, spans.valid.count(part.first, part.end));
  };
  spans.awaitInput();
  if (launch.block() >= spans.count) {
    return checkOffsetsOfBlock(launch.block() - spans.count, spans.parts.segments,
                               [&](size_t segment) { writer.write(segment, Reducer::none(), 0); });
  }
  const IndexRange span = spans.rangeOf(launch.block());
  const auto [head, tail] = spans.edgesOf(span);
  const IndexRange rest{head.first < span.first ? head.end : span.first,
                        tail.end > span.end ? tail.first : span.end};

  SegmentedPartial<Reducer> carried{Reducer::none(), 0};
  for (size_t first = rest.first; first < rest.end; first += spans.tileSize()) {
    const IndexRange tile{first, lesser(first + spans.tileSize(), rest.end)};
    const LoadedTile loaded(spans.data() + first, static_cast<uint32_t>(tile.end - first),
                            spans.runLength);
    const ThreadRun run(spans.parts, tile, spans.runLength, head, tail.number);
    const uint32_t counts = run.bitsIn(spans.valid.words);
    loaded.stage(staged);
    // The first part to end in a run may have begun in an earlier one, so it has to wait.
    auto waiting = Reducer::none();
    SegmentedPartial<Reducer> own{Reducer::none(), 0};
    run.forEachPart([&](const Part& part, uint32_t from, uint32_t to, bool closes) {
      const uint32_t index = spans.indexOf(first, part);
      withMasked(spans.valid.words, [&](auto isMasked) {
#pragma unroll 5
        for (uint32_t slot = from; slot < to; ++slot) {
          if (decltype(isMasked)::value && (counts >> (slot - run.first) & 1) == 0) continue;
          own.open = Reducer::join(own.open,
                                   spans.reducer.of(static_cast<Bits>(staged[slot]), index + slot));
        }
      });
      if (!closes) return;
      if (own.closes != 0) write(part, own.open);
      if (own.closes == 0) waiting = own.open;
      own = {Reducer::none(), 1};
    });
    const auto prefix = segmentedScan(carried, own);
    if (own.closes != 0) write(run.firstPart, Reducer::join(prefix.before.open, waiting));
    carried = prefix.total;
  }

  // The segment that came in from earlier spans, if it ends in this one.
  if (head.end > span.end) return;
  const auto earlier = spans.carriedInto(launch.block(), head);
  if (head.first < span.first && threadIdx.x == 0)
    write(head, Reducer::join(earlier, spans.heads[launch.block()]));
}

template <class Reducer, class Writer>
Task reduceSegments(const Reduce& op, Reducer reducer, Writer writer, const Hardware& hardware) {
  const auto unplaced = EvenShare<Reducer>::of(reducer, op.input, op.valid, hardware);
  ScratchLayout layout;
  const auto tails = layout.add<typename Reducer::Partial>(unplaced.count);
  const auto heads = layout.add<typename Reducer::Partial>(unplaced.count);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            EvenShare<Reducer> spans = unplaced;
            spans.tails = tails.in(scratch);
            spans.heads = heads.in(scratch);
            if (spans.hasEdges) {
              queue.launchDependent(reduceEdgesKernel<Reducer>, {spans.count, kReduceThreads},
                                    spans, spans.count - 1);
            }
            queue.launchDependent(reduceSpanKernel<Reducer, Writer>, spans.grid(), spans, writer);
          }};
}

// Rows of one width need no search. A team takes a row, or a block one chunk of a long row. A few
// segments can be taken as rows too.
struct RowTiling {
  Segments input;
  uint32_t chunks;      // Of each row.
  uint32_t chunkWidth;  // Not for segments, which are cut by their own lengths.
  unsigned lanesLog2;
  bool loadsVectors;
  unsigned teamRows = 1;

  static RowTiling of(const Reduce& op, const Hardware& hardware) {
    const Segments& input = op.input;
    const size_t bytes = bytesOf(input.dtype);
    const size_t perVector = kVectorBytes / bytes;
    const bool isSum = op.kind == Reduction::Sum || op.kind == Reduction::Mean;
    const bool hasWideKeys = !isSum && bytes == 8;  // Those cost most to join.
    // A team that loads vectors has a lane for each element of one, and two vectors for each lane.
    const size_t vectorLanes = std::max<size_t>(perVector, 4);
    const bool loadsVectors = input.longest >= 2 * vectorLanes * perVector;
    const size_t perLoad = loadsVectors ? perVector : 1;
    // Once the GPU is full, each lane makes more loads, which leaves fewer partials to join.
    // Keys with indices cost more to join than sums, so half as many threads count as full, and a
    // small job of them is spread over more lanes.
    const size_t threads = hardware.computeUnits * vendor::kResidentThreads / (isSum ? 1 : 2);
    const size_t filling = std::bit_floor(input.length / perLoad / threads);
    const size_t usual = loadsVectors ? kVectorLoads : kElementLoads;
    const size_t most = loadsVectors ? 2 * usual : std::max(32 / bytes, usual);
    const size_t loads = std::clamp<size_t>(
        filling, isSum ? usual : std::clamp<size_t>(4 * filling, 1, usual), most);
    // In a large job, wide keys get half as many lanes.
    const size_t spared = hasWideKeys && loadsVectors && loads == most ? 2 : 1;
    const size_t lanes =
        std::clamp<size_t>(std::bit_ceil(ceilDiv(input.longest, spared * loads * perLoad)),
                           loadsVectors ? vectorLanes / spared : 1, kReduceThreads);
    // A second launch costs as much as three rounds of loads, or a block's sums of 16,384 elements.
    // Wide keys cost more in each chunk, so longer rows of them stay whole if they are many.
    const size_t rounds = hasWideKeys && 2 * input.count >= 3 * hardware.computeUnits ? 6 : 3;
    const bool isWhole = input.longest <= rounds * kVectorLoads * kReduceThreads * perVector &&
                         (input.longest <= 16384 || 2 * input.count >= hardware.computeUnits);
    const size_t chunks =
        isWhole ? 1
                : ceilDiv(input.longest, lanes * std::max({usual, loads, filling / 4}) * perLoad);
    const size_t chunkWidth = roundUp(ceilDiv(input.longest, chunks), lanes * perLoad);
    // A team takes several narrow rows, as many as leave the first-level cache enough room.
    const bool areMany =
        !loadsVectors && lanes <= kSubgroupLanes && op.valid.words == nullptr &&
        input.count * lanes >= 2 * hardware.computeUnits * vendor::kResidentThreads;
    unsigned teamRows = 1;
    if (areMany && (bytes < 8 || !isSum)) teamRows = 2;
    if (areMany && (bytes <= 2 || input.longest * bytes <= 24)) teamRows = 4;
    return {input,
            static_cast<uint32_t>(chunks),
            static_cast<uint32_t>(chunkWidth),
            static_cast<unsigned>(std::countr_zero(lanes)),
            loadsVectors,
            teamRows};
  }

  // Any segment may hold all the elements, so each gets lanes enough for that. It gives nothing if
  // the device hasn't as many.
  static std::optional<RowTiling> ofSegments(const Segments& input, const Hardware& hardware) {
    constexpr size_t kMostRounds = 32;  // Of loads, by one lane.
    constexpr size_t kRoundsPerLaunch = 3;
    const size_t resident = size_t{hardware.computeUnits} * vendor::kResidentThreads;
    const size_t bytes = bytesOf(input.dtype);
    const size_t loads = ceilDiv<size_t>(input.length * bytes, kVectorLoads * kVectorBytes);
    const size_t usual = ceilDiv(loads, input.count);
    const size_t least = std::max<size_t>({ceilDiv(loads, kMostRounds), kVectorBytes / bytes, 4});
    const bool isWhole = least <= kReduceThreads && usual <= kRoundsPerLaunch * kReduceThreads;
    const size_t wanted = std::max(least, std::min<size_t>(usual, resident / input.count));
    const size_t lanes = std::min<size_t>(std::bit_ceil(wanted), kReduceThreads);
    const size_t chunks = isWhole ? 1 : ceilDiv(wanted, lanes);
    if (input.count * chunks * lanes > 2 * resident) return {};
    return RowTiling{input, static_cast<uint32_t>(chunks), 0,
                     static_cast<unsigned>(std::countr_zero(lanes)), true};
  }

  // A segment with bad offsets is empty.
  HIPSORT_DEVICE IndexRange rangeOf(size_t row) const {
    if (row >= input.count) return {};
    const IndexRange range{input.boundary(row), input.boundary(row + 1)};
    if (input.offsets == nullptr || (range.first <= range.end && range.end <= input.length))
      return range;
    *input.error =
        errorWordOf(static_cast<int32_t>(range.first > input.length ? range.first : range.end));
    return {};
  }

  // The tiling that joins the chunks' partials.
  RowTiling ofChunks() const {
    RowTiling next = *this;
    next.lanesLog2 = std::countr_zero(
        std::min(std::bit_ceil(ceilDiv(chunks, kElementLoads / 2)), kReduceThreads));
    return next;
  }

  Grid grid(size_t teams) const {
    return {ceilDiv<size_t>(teams << lanesLog2, teamRows * kReduceThreads), kReduceThreads};
  }
  HIPSORT_DEVICE Team team() const { return {1U << lanesLog2}; }
  HIPSORT_DEVICE size_t teamNumber(Launch launch) const {
    return (launch.block() * kReduceThreads + threadIdx.x) >> lanesLog2;
  }
};

// One narrow row is too little work to repay a thread's start. The team is within a subgroup.
template <unsigned kTeamRows, class Reducer, class Writer>
HIPSORT_DEVICE void reduceNarrowRows(Launch launch, const RowTiling& tiling, const Reducer& reducer,
                                     const Writer& writer) {
  using Bits = typename Reducer::Bits;
  constexpr unsigned kLoads = kElementLoads / kTeamRows;  // In flight for each row.
  const Team team = tiling.team();
  const auto width = static_cast<uint32_t>(tiling.input.longest);
  const size_t firstRow = launch.block() * kTeamRows * kReduceThreads >> tiling.lanesLog2;
  const auto rows = static_cast<uint32_t>(
      lesser<size_t>(tiling.input.count - firstRow, kTeamRows * kReduceThreads));
  const auto rowOf = [&](unsigned i) {
    return (i * kReduceThreads + threadIdx.x) >> tiling.lanesLog2;
  };
  const Bits* const data = static_cast<const Bits*>(tiling.input.data) + firstRow * width;
  typename Reducer::Partial partials[kTeamRows];
#pragma unroll
  for (auto& partial : partials) partial = Reducer::none();
#pragma unroll 1
  for (uint32_t first = team.lane(); first < width; first += kLoads * team.lanes) {
    Bits loaded[kLoads][kTeamRows] = {};
#pragma unroll
    for (unsigned load = 0; load < kLoads; ++load) {
      const uint32_t column = first + load * team.lanes;
#pragma unroll
      for (unsigned i = 0; i < kTeamRows; ++i) {
        if (column < width) loaded[load][i] = data[lesser(rowOf(i), rows - 1) * width + column];
      }
    }
#pragma unroll
    for (unsigned load = 0; load < kLoads; ++load) {
      const uint32_t column = first + load * team.lanes;
      if (column >= width) break;
#pragma unroll
      for (unsigned i = 0; i < kTeamRows; ++i)
        partials[i] = Reducer::join(partials[i], reducer.of(loaded[load][i], column));
    }
  }
#pragma unroll 1
  for (unsigned distance = 1; distance < team.lanes; distance *= 2) {
#pragma unroll
    for (auto& partial : partials) partial = Reducer::join(shuffleUp(partial, distance), partial);
  }
#pragma unroll
  for (unsigned i = 0; i < kTeamRows; ++i) {
    if (rowOf(i) < rows && team.isLastLane()) writer.write(firstRow + rowOf(i), partials[i], width);
  }
}

template <class Partial>
constexpr unsigned kRowBlocksPerUnit = std::is_same_v<Partial, WideItem> ? 4 : 5;

// With several chunks a row, it writes `partials`.
template <class Reducer, class Writer>
__global__ void HIPSORT_LAUNCH_BOUNDS(kReduceThreads, kRowBlocksPerUnit<typename Reducer::Partial>)
    reduceRowsKernel(Launch launch, RowTiling tiling, IndexedMask valid, Reducer reducer,
                     typename Reducer::Partial* partials, Writer writer) {
  const Team team = tiling.team();
  const size_t number = tiling.teamNumber(launch);
  const size_t row = tiling.chunks > 1 ? launch.block() / tiling.chunks : number;
  const bool hasOffsets = tiling.input.offsets != nullptr;
  vendor::awaitPreviousKernel();
  if (tiling.teamRows == 4) return reduceNarrowRows<4>(launch, tiling, reducer, writer);
  if (tiling.teamRows == 2) return reduceNarrowRows<2>(launch, tiling, reducer, writer);
  if (tiling.chunks > 1) vendor::letNextKernelStart();
  const IndexRange whole = tiling.rangeOf(row);
  const auto width = static_cast<uint32_t>(whole.end - whole.first);
  const uint32_t chunkWidth = hasOffsets ? ceilDiv(width, tiling.chunks) : tiling.chunkWidth;
  const uint32_t column =
      lesser(static_cast<uint32_t>(number - row * tiling.chunks) * chunkWidth, width);
  const size_t first = whole.first + column;
  const uint32_t count = lesser(width - column, chunkWidth);
  // Indices count from a row's start, but with offsets from the array's.
  const ElementRange<Reducer> range{
      reducer,     static_cast<const typename Reducer::Bits*>(tiling.input.data),
      valid.words, first,
      count,       hasOffsets ? static_cast<uint32_t>(first) : column};
  const auto partial = team.join<typename Reducer::Monoid>(
      tiling.loadsVectors ? range.reduceVectors(team) : range.reduceElements(team));
  if (row >= tiling.input.count || !team.isLastLane()) return;
  if (tiling.chunks > 1) {
    partials[number] = partial;
  } else {
    writer.write(row, partial, valid.count(first, first + count));
  }
}

template <class Monoid, class Writer>
__global__ void __launch_bounds__(kReduceThreads)
    joinChunksKernel(Launch launch, RowTiling tiling, const typename Monoid::Partial* partials,
                     IndexedMask valid, Writer writer) {
  using Partial = typename Monoid::Partial;
  const Team team = tiling.team();
  const size_t row = tiling.teamNumber(launch);
  Partial partial = Monoid::none();
  vendor::awaitPreviousKernel();
  const IndexRange whole = tiling.rangeOf(row);
  if (row < tiling.input.count) {
    team.forEach<kElementLoads>(
        partials + row * tiling.chunks, tiling.chunks,
        [&](Partial chunk, uint32_t /*number*/) { partial = Monoid::join(partial, chunk); });
  }
  partial = team.join<Monoid>(partial);
  if (row < tiling.input.count && team.isLastLane())
    writer.write(row, partial, valid.count(whole.first, whole.end));
}

template <class Reducer, class Writer>
Task reduceTask(const Reduce& op, Reducer reducer, Writer writer, const Hardware& hardware) {
  using Partial = typename Reducer::Partial;
  const auto found = op.input.offsets != nullptr ? RowTiling::ofSegments(op.input, hardware)
                                                 : RowTiling::of(op, hardware);
  if (!found) return reduceSegments(op, reducer, writer, hardware);
  const RowTiling tiling = *found;
  const size_t teams = op.input.count * tiling.chunks;
  return {tiling.chunks > 1 ? teams * sizeof(Partial) : 0, [=](Queue& queue, std::byte* scratch) {
            auto* partials = reinterpret_cast<Partial*>(scratch);
            queue.launchDependent(reduceRowsKernel<Reducer, Writer>, tiling.grid(teams), tiling,
                                  op.valid, reducer, partials, writer);
            if (tiling.chunks == 1) return;
            const RowTiling next = tiling.ofChunks();
            queue.launchDependent(joinChunksKernel<typename Reducer::Monoid, Writer>,
                                  next.grid(op.input.count), next, partials, op.valid, writer);
          }};
}

}  // namespace

Task prepare(const Reduce& op, const Target& target) {
  const Segments& input = op.input;
  if (op.kind == Reduction::Sum || op.kind == Reduction::Mean) {
    return withTerms(op, [&](auto terms) {
      return reduceTask(op, SumReducer<decltype(terms)>{{}, terms}, SumWriter::of(op),
                        target.hardware);
    });
  }
  return withUnsigned(bytesOf(input.dtype), [&](auto key) {
    using Key = decltype(key);
    const Order order{.descending = op.kind == Reduction::ArgMax, .nanLast = op.nanLast};
    return reduceTask(op, BestReducer<Key>{{}, KeyOrder<Key>::of(input.dtype, order, Zeros::Equal)},
                      IndexWriter{static_cast<int32_t*>(op.results)}, target.hardware);
  });
}

}  // namespace hipsort::gpu
