// The queries as the scoring kernel takes them.
#pragma once

#include "gpu/runtime/queue.h"
#include "ops/scores.h"

namespace hipsort::gpu {

// A team reads a vector in steps of one 16-byte packet a lane.
inline constexpr unsigned kScoreTeamLanes = 8;

// Each query is widened to operands, and padded with zeros to whole steps. An operand is what one
// instruction takes from each side: a float, or for exact sums four bytes.
struct QueryLayout {
  unsigned perPacket;  // Operands.
  unsigned perGroup;   // Queries, which share one read of the vectors.
  uint32_t steps;

  HIPSORT_PORTABLE size_t operands() const { return size_t{steps} * kScoreTeamLanes * perPacket; }

  // A lane takes the whole group's operands for one element together, four a load. The lanes' loads
  // lie side by side, and so in different banks of shared memory.
  HIPSORT_DEVICE size_t positionOf(size_t query, uint32_t operand) const {
    const uint32_t packet = operand / perPacket;
    const unsigned own = operand % perPacket * perGroup + query % perGroup;
    const size_t step = query / perGroup * steps + packet / kScoreTeamLanes;
    const size_t load = step * (perPacket * perGroup / 4) + own / 4;
    return (load * kScoreTeamLanes + packet % kScoreTeamLanes) * 4 + own % 4;
  }
};

struct LaidOutQueries {
  QueryLayout layout;
  uint32_t groups;  // The last is filled up with queries of zeros.
  uint32_t* operands;
  Norm* norms;  // Null where the scores need no norms.
};

void layOutQueries(Queue& queue, const Scores& op, const LaidOutQueries& to);

}  // namespace hipsort::gpu
