// `scores`, and `nearest`, which is top-k of them.
#include <algorithm>

#include "binding/arguments.h"
#include "binding/ops/masks.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

// Queries are taken in batches whose scratch is about this much, or that of one read's queries.
constexpr size_t kQueryBatchBytes = size_t{64} << 20;

Rows checkedVectors(const View& vectors, Metric metric) {
  if (vectors.shape.rank() != 2) {
    fail(ErrorCode::InvalidArgValue, "vectors has shape ", vectors.shape,
         ", but must be [rows, d]; ", vectors.resident ? "call reshape()" : "give it as `shape`");
  }
  const Rows rows = rowsOf(vectors);
  if (rows.width == 0) {
    fail(ErrorCode::InvalidArgValue, "vectors has shape ", vectors.shape,
         ", but needs at least one element a row");
  }
  if (rows.count > kMaxWidth) {
    fail(ErrorCode::OutOfRange, "vectors has ", rows.count, " rows, but may have at most ",
         kMaxWidth);
  }
  const DType dtype = vectors.dtype;
  if (metric == Metric::Hamming) {
    requireDType(vectors, DType::Uint8, "; the metric 'hamming' takes bits packed in bytes");
  } else if (dtype != DType::Float32 && !isHalf(dtype) && dtype != DType::Int8) {
    fail(ErrorCode::InvalidArgType, "vectors must be float32, float16, bfloat16 or int8, but is ",
         infoOf(dtype).name,
         dtype == DType::Uint8    ? "; packed bits need the metric 'hamming'"
         : dtype == DType::Uint16 ? "; name its half type in `dtype`"
                                  : "");
  }
  return rows;
}

// The shape of queries from the host. Without a count, a query of another model's length could pass
// for several.
Shape shapeOfQueries(size_t length, std::optional<size_t> count, size_t width) {
  if (!count && length == width) return Shape(width);
  if (!count && length > 0) {
    fail(ErrorCode::InvalidArgValue, "queries has ", length, " elements, but a vector has ", width,
         length % width == 0 ? "; for several queries, give a list of them or `queryCount`" : "");
  }
  if (length % width != 0 || length / width != count.value_or(0)) {
    fail(ErrorCode::InvalidArgValue, "queries has ", length, " elements for ", count.value_or(0),
         " queries, but a vector has ", width);
  }
  Shape shape(length / width);
  shape.append(width);
  return shape;
}

// A typed array's half type is the vectors' unless it is a Float16Array.
View checkedQueries(View queries, std::optional<size_t> count, bool isFloat16Array,
                    const Rows& vectors) {
  if (!queries.resident) {
    if (queries.dtype == carrierOf(vectors.dtype)) queries.dtype = vectors.dtype;
    if (isFloat16Array) queries.dtype = DType::Float16;
    queries.shape = shapeOfQueries(queries.shape.length(), count, vectors.width);
  }
  const size_t rank = queries.shape.rank();
  if (rank < 1 || rank > 2 || queries.shape.width() != vectors.width) {
    fail(ErrorCode::InvalidArgValue, "queries has shape ", queries.shape, ", but needs [",
         vectors.width, "] or [n, ", vectors.width, "] to go with vectors");
  }
  if (vectors.dtype == DType::Uint8) {
    requireDType(queries, DType::Uint8, "; the metric 'hamming' takes bits packed in bytes");
  } else if (queries.dtype != DType::Float32 && queries.dtype != vectors.dtype) {
    fail(ErrorCode::InvalidArgType, "queries must be float32 or have the vectors' dtype, ",
         infoOf(vectors.dtype).name, ", but is ", infoOf(queries.dtype).name);
  }
  return queries;
}

// The arguments that both operations take.
struct Search {
  Arguments& call;
  View givenVectors = call.first("vectors");
  std::optional<View> givenQueries = call.optionalArray("queries", "queries");
  Napi::Value isFloat16Array = call.value("queries", "isFloat16Array");
  std::optional<double> listed = call.optionalNumber("listed");  // The length of a list of queries.
  std::optional<double> givenCount = call.optionalNumber("queryCount");
  Metric metric = static_cast<Metric>(call.choice("metric", {"dot", "cosine", "l2", "hamming"}));
  Rows vectors{};
  View queries{};

  void check() {
    vectors = checkedVectors(givenVectors, metric);
    if (!givenQueries) failType("queries", "an array", isFloat16Array);
    std::optional<size_t> count;
    if (const auto stated = listed ? listed : givenCount) {
      count =
          checkedCount("queryCount", *stated, Shape::kMaxLength, "the most that an array holds");
    }
    const bool isFloat16 = readBoolean(isFloat16Array, "queries", false);
    queries = checkedQueries(*givenQueries, count, isFloat16, vectors);
    if (givenCount && *givenCount != static_cast<double>(queryCount())) {
      fail(ErrorCode::InvalidArgValue, "queryCount is ", numberText(*givenCount),
           ", but queries holds ", queryCount());
    }
  }

  size_t queryCount() const { return queries.shape.rows(); }

  // A backend widens each query and pads it, by less than 256 elements.
  size_t batchSize(size_t scoresPerQuery) const {
    const size_t queryBytes = (scoresPerQuery + vectors.width + 256) * sizeof(float);
    const size_t reads = std::max<size_t>(kQueryBatchBytes / queryBytes / kQueriesPerRead, 1);
    return std::min(reads * kQueriesPerRead, queryCount());
  }

  // Calls visit(batch, number of its first query).
  template <class Visit>
  void forEachBatch(size_t size, const Visit& visit) const {
    const auto* data = call.addressOf<std::byte>(queries);
    const size_t width = vectors.width;
    for (size_t first = 0; first < queryCount(); first += size) {
      visit(Rows{data + first * width * bytesOf(queries.dtype), queries.dtype,
                 std::min(size, queryCount() - first), width, width},
            first);
    }
  }
};

struct ScoresCall {
  Arguments& call;
  Search search{call};
  Output out = call.output("out");

  void run() {
    search.check();
    const Rows& vectors = search.vectors;
    if (search.queryCount() > Shape::kMaxLength / std::max<size_t>(vectors.count, 1)) {
      fail(ErrorCode::OutOfRange, search.queryCount(), " queries of ", vectors.count,
           " vectors have more scores than an array holds");
    }
    const View scores =
        call.make(out, DType::Float32, search.queries.shape.withWidth(vectors.count));
    if (scores.empty()) return;
    search.forEachBatch(search.batchSize(0), [&](const Rows& queries, size_t first) {
      call.run(
          Scores{vectors, queries, search.metric, {}, scores.as<float>() + first * vectors.count});
    });
  }
};

// A mask of one row may be that of a larger store, whose first rows these are. This drops the rest.
// A flat mask with just the words for each query to have its own is not one row.
View fittedMask(View mask, size_t queries, size_t rows) {
  const size_t words = ceilDiv<size_t>(rows, 32);
  const size_t length = mask.shape.length();
  const bool isOneRow = mask.shape.rank() > 1 ? mask.shape.rows() == 1 : length != queries * words;
  if (isOneRow && length > words) mask.shape = Shape(words);
  return mask;
}

struct NearestCall {
  Arguments& call;
  Search search{call};
  double givenK = call.number("k");
  Output outValues = call.output("out.values");
  Output outIndices = call.output("out.indices");
  std::optional<View> givenMask = call.optionalArray("mask");

  void run() {
    search.check();
    const size_t rows = search.vectors.count;
    const size_t k = checkedFilledK(givenK, search.queryCount());
    if (givenMask) givenMask = fittedMask(*givenMask, search.queryCount(), rows);
    const size_t stride =
        givenMask
            ? maskStride(*givenMask, {nullptr, DType::Float32, search.queryCount(), rows, rows})
            : 0;
    const View values = call.make(outValues, DType::Float32, search.queries.shape.withWidth(k));
    const View indices = call.make(outIndices, DType::Int32, values.shape);
    if (values.empty()) return;

    const uint32_t* words = givenMask && rows > 0 ? call.addressOf<uint32_t>(*givenMask) : nullptr;
    const Order order{.descending = !isDistance(search.metric), .nanLast = true};
    const size_t size = search.batchSize(rows);
    auto* scores = static_cast<float*>(call.temporary(size * rows * sizeof(float)));
    search.forEachBatch(size, [&](const Rows& queries, size_t first) {
      const Mask mask{words == nullptr ? nullptr : words + first * stride, stride};
      if (rows > 0) call.run(Scores{search.vectors, queries, search.metric, mask, scores});
      const Rows all{scores, DType::Float32, queries.count, rows, rows};
      float* const best = values.as<float>() + first * k;
      int32_t* const winners = indices.as<int32_t>() + first * k;
      if (words == nullptr && k <= rows) return call.run(TopK{all, k, order, true, best, winners});
      const Segments each{scores, all.dtype, all.count * rows, all.count, rows, nullptr, nullptr};
      call.run(RaggedTopK{each, k, order, best, winners, {mask, rows}});
    });
  }
};

const Export kScores = exported<ScoresCall>("scores");
const Export kNearest = exported<NearestCall, Nulls::Refused, Copies::OptionsAndOutputs>("nearest");

}  // namespace

}  // namespace hipsort::binding
