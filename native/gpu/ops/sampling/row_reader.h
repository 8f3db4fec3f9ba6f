// Reads a row of logits in aligned 16-byte vectors, and applies its LogitsProcessor on the way.
#pragma once

#include "gpu/block/block_scan.h"
#include "gpu/runtime/queue.h"
#include "gpu/vendor/math.h"
#include "sampling/sample.h"

namespace hipsort::gpu {

// What one thread reads at a time: one vector of a half type, or two of float32.
inline constexpr unsigned kTileLogits = 8;

// Of the widest alignment that a row can have.
HIPSORT_PORTABLE constexpr uint32_t tilesOf(uint32_t width) { return width / kTileLogits + 2; }

HIPSORT_DEVICE unsigned lowestBit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }

HIPSORT_DEVICE float shuffleXorFloat(float value, unsigned mask) {
  return __uint_as_float(shuffleXor(__float_as_uint(value), mask));
}

// Logit number i of a vector's words.
template <DType kDType>
HIPSORT_DEVICE float logitIn(const uint32_t* words, unsigned i) {
  if constexpr (kDType == DType::Float32) {
    return __uint_as_float(words[i]);
  } else if constexpr (kDType == DType::Float16) {
    return vendor::widenFloat16(static_cast<uint16_t>(words[i / 2] >> (i % 2 * 16)));
  } else {
    return __uint_as_float(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xFFFF0000U);
  }
}

// Indexing the array with a variable would move it out of registers.
HIPSORT_DEVICE float logitAt(const float (&logits)[kTileLogits], unsigned number) {
  float logit = logits[0];
#pragma unroll
  for (unsigned i = 1; i < kTileLogits; ++i) logit = i == number ? logits[i] : logit;
  return logit;
}

// A bit for each logit of a tile that is at least `least`, or NaN.
HIPSORT_DEVICE uint32_t bitsOfAtLeast(const float (&logits)[kTileLogits], float least) {
  uint32_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < kTileLogits; ++i) bits |= logits[i] < least ? 0 : 1U << i;
  return bits;
}

// Calls visit(key) for each token of a tile whose bit is set.
template <class Visit>
HIPSORT_DEVICE void forEachKeyOf(const float (&logits)[kTileLogits], uint32_t first, uint32_t bits,
                                 const Visit& visit) {
#pragma unroll 1
  for (; bits != 0; bits &= bits - 1) {
    visit(tokenKeyOf(withoutNan(logitAt(logits, lowestBit(bits))), first + lowestBit(bits)));
  }
}

// A row's request and processor. A draft's later positions get them as they would be once the
// drafts before were drawn.
struct RowJob {
  size_t sequence;
  uint32_t position;
  Request request;
  LogitsProcessor processor;

  HIPSORT_DEVICE RowJob(const CheckedSample& op, size_t row)
      : sequence(op.positions == 1 ? row : row / op.positions),
        position(static_cast<uint32_t>(row - sequence * op.positions)),
        request(op.requests[sequence]),
        processor(op.processorOf(row, request)) {
    request.step += position;
    processor.drafts = op.draftsOf(sequence);
    processor.drafted = position;
    if (request.dry != nullptr)
      processor.dry = {op.dryPenaltiesOf(*request.dry, sequence, position)};
#pragma unroll 1
    for (uint32_t i = 0; i < position; ++i) request.active &= processor.drafts[i] >= 0;
  }
};

// Room in shared memory, where no constructor may run.
template <class T>
class Uninitialised {
 public:
  HIPSORT_DEVICE T& operator*() { return *reinterpret_cast<T*>(bytes_); }

 private:
  alignas(16) std::byte bytes_[sizeof(T)];
};

// A block's processor, in shared memory to save registers. Short biases are copied there too, so
// that searching them doesn't wait for the device's memory.
class SharedProcessor {
 public:
  // The whole block calls it. The result can be read after the next barrier.
  HIPSORT_DEVICE const LogitsProcessor& store(LogitsProcessor processor) {
    processor.requestBias = stage(processor.requestBias, biases_[0]);
    processor.stepBias = stage(processor.stepBias, biases_[1]);
    if (threadIdx.x == 0) stored() = processor;
    return stored();
  }

  HIPSORT_DEVICE LogitsProcessor& stored() { return *processor_; }

 private:
  static constexpr uint32_t kLongestBias = 320;  // OpenAI allows 300.

  static HIPSORT_DEVICE BiasList stage(BiasList list, Bias* room) {
    if (list.count > kLongestBias) return list;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < list.count; i += blockDim.x) room[i] = list.entries[i];
    return {room, list.count};
  }

  Uninitialised<LogitsProcessor> processor_;
  Bias biases_[2][kLongestBias];
};

// Positions count from the vector that the row starts in, as in AlignedRow.
class RowReader {
 public:
  HIPSORT_DEVICE RowReader(const Logits& logits, size_t row) : dtype_(logits.rows.dtype) {
    const unsigned shift = dtype_ == DType::Float32 ? 2 : 1;
    const auto* start =
        static_cast<const std::byte*>(logits.rows.data) + (row * logits.rows.stride << shift);
    const auto offset = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(start) % kVectorBytes);
    vectors_ = reinterpret_cast<const uint4*>(start - offset);
    begin_ = logits.width() > 0 ? offset >> shift : 0;
    end_ = begin_ + logits.width();
  }

  // Before the row's start, it wraps round.
  HIPSORT_DEVICE uint32_t tokenAt(uint32_t position) const { return position - begin_; }
  HIPSORT_DEVICE uint32_t positionOf(uint32_t token) const { return token + begin_; }

  // A bit for each of the kCount positions from `first` that is in the row.
  template <unsigned kCount>
  HIPSORT_DEVICE uint32_t inside(uint32_t first) const {
    if (first >= end_) return 0;
    return ~0U >> (32 - lesser(end_ - first, kCount)) & ~0U << (first == 0 ? begin_ : 0);
  }

  // Vectors behind the row repeat its last. The row isn't empty.
  template <DType kDType, unsigned kWords>
  HIPSORT_DEVICE void load(uint32_t first, uint32_t (&words)[kWords]) const {
    constexpr unsigned kPerVector = kDType == DType::Float32 ? 4 : 8;
#pragma unroll
    for (unsigned i = 0; i < kWords / 4; ++i) {
      const uint4 vector = vectors_[lesser(first / kPerVector + i, (end_ - 1) / kPerVector)];
      words[4 * i] = vector.x;
      words[4 * i + 1] = vector.y;
      words[4 * i + 2] = vector.z;
      words[4 * i + 3] = vector.w;
    }
  }

  HIPSORT_DEVICE float rawAt(uint32_t position) const {
    if (dtype_ == DType::Float32) return reinterpret_cast<const float*>(vectors_)[position];
    const uint32_t bits = reinterpret_cast<const uint16_t*>(vectors_)[position];
    return dtype_ == DType::Float16 ? logitIn<DType::Float16>(&bits, 0)
                                    : logitIn<DType::BFloat16>(&bits, 0);
  }

  // Masked tokens and positions outside the row give -Infinity. NaN may stay. `processes` is
  // processor.changesAny(), which a loop needs to ask only once.
  HIPSORT_DEVICE void readTile(uint32_t tile, const LogitsProcessor& processor, bool processes,
                               float (&logits)[kTileLogits]) const {
    constexpr uint32_t kWhole = (1U << kTileLogits) - 1;
    const uint32_t first = tile * kTileLogits;
    if (dtype_ == DType::Float32) {
      widen<DType::Float32, 8>(first, logits);
    } else if (dtype_ == DType::Float16) {
      widen<DType::Float16, 4>(first, logits);
    } else {
      widen<DType::BFloat16, 4>(first, logits);
    }
    if (!processes && first >= begin_ && first + kTileLogits <= end_) return;
    const uint32_t token = tokenAt(first);
    uint32_t allowed = inside<kTileLogits>(first);
    uint32_t changed = 0;
    if (processes) {
      allowed &= processor.allowedFrom(token);
      changed = allowed & (processor.penalisedFrom(token) | processor.biasedFrom(token));
    }
    if (allowed != kWhole) {
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) {
        if ((allowed >> i & 1) == 0) logits[i] = kNeverDrawn;
      }
    }
#pragma unroll 1
    for (; changed != 0; changed &= changed - 1) {
      const unsigned bit = lowestBit(changed);
      const float processed = processor.process(rawAt(first + bit), token + bit);
#pragma unroll
      for (unsigned i = 0; i < kTileLogits; ++i) logits[i] = i == bit ? processed : logits[i];
    }
  }

  // Calls visit(logits, firstToken) in one thread of the block, for each of these tiles.
  template <class Visit>
  HIPSORT_DEVICE void forEachTile(uint32_t first, uint32_t end, const LogitsProcessor& processor,
                                  bool processes, const Visit& visit) const {
    end = lesser(end, ceilDiv(end_, kTileLogits));
#pragma unroll 1
    for (uint32_t tile = first + threadIdx.x; tile < end; tile += blockDim.x) {
      float logits[kTileLogits];
      readTile(tile, processor, processes, logits);
      visit(logits, tokenAt(tile * kTileLogits));
    }
  }

 private:
  template <DType kDType, unsigned kWords>
  HIPSORT_DEVICE void widen(uint32_t first, float (&logits)[kTileLogits]) const {
    uint32_t words[kWords];
    load<kDType>(first, words);
#pragma unroll
    for (unsigned i = 0; i < kTileLogits; ++i) logits[i] = logitIn<kDType>(words, i);
  }

  DType dtype_;
  const uint4* vectors_;
  uint32_t begin_;
  uint32_t end_;
};

}  // namespace hipsort::gpu
