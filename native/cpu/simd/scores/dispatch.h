// The loops of `scores`. They are compiled once for each instruction set, apart from the sorts'.
#pragma once

#include "ops/scores.h"

namespace hipsort::cpu {

// Vectors are read in cache lines, and the last of a row is filled up with zeros.
inline constexpr size_t kLineBytes = 64;

// Some of the vectors, against some of the queries.
struct ScoreBlock {
  const uint32_t* rows;
  size_t rowCount;
  // As floats. For exact sums, int8 is widened to int16, and bits stay as they are. Each query is
  // padded with zeros like a vector's last line.
  const std::byte* queries;
  size_t queryBytes;
  size_t firstQuery;
  size_t queryCount;
  const Norm* queryNorms;  // Null where the scores need no norms.
};

using ScoreLoop = void(const Scores& op, const ScoreBlock& block);

namespace portable {
ScoreLoop scoreBlock;
}
namespace avx2 {
ScoreLoop scoreBlock;
}
namespace avx512 {
ScoreLoop scoreBlock;
}

}  // namespace hipsort::cpu
