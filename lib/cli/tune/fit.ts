// Fits the planner's costs to measured times. An estimate is linear in the costs.

/** One algorithm on one shape. */
export interface AlgorithmTiming {
  /** What each cost is multiplied by. */
  factors: Float64Array;
  ns: number;
}

/** The trials of one shape. */
export type Contest = readonly AlgorithmTiming[];

function estimate({ factors }: AlgorithmTiming, costs: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < costs.length; i++) sum += factors[i]! * costs[i]!;
  return sum;
}

function bestOf(contest: Contest): number {
  return Math.min(...contest.map(({ ns }) => ns));
}

/**
 * Non-negative least squares of the relative errors, by coordinate descent. A trial counts for less the
 * further it is from winning. Costs that no trial involves keep their `start`.
 */
function leastSquares(contests: readonly Contest[], start: Float64Array): Float64Array {
  const size = start.length;
  const gram = Array.from({ length: size }, () => new Float64Array(size));
  const moments = new Float64Array(size);
  for (const contest of contests) {
    for (const { factors, ns } of contest) {
      const weight = (bestOf(contest) / ns) ** 2;
      factors.forEach((factor, i) => {
        if (factor === 0) return;
        moments[i]! += (weight * factor) / ns;
        for (let j = 0; j < size; j++) gram[i]![j]! += (weight * factor * factors[j]!) / ns ** 2;
      });
    }
  }
  const costs = start.slice();
  for (let round = 0; round < 3000; round++) {
    gram.forEach((row, i) => {
      if (row[i] === 0) return;
      const excess = estimate({ factors: row, ns: 0 }, costs) - moments[i]!;
      costs[i] = Math.max(0, costs[i]! - excess / row[i]!);
    });
  }
  return costs;
}

/** Grows with the square of the time that each choice loses, so that the worst ones matter most. */
function regret(contests: readonly Contest[], estimates: readonly number[][]): number {
  let sum = 0;
  contests.forEach((contest, at) => {
    const own = estimates[at]!;
    let [chosen, best] = [0, Infinity];
    for (let i = 0; i < contest.length; i++) {
      if (own[i]! < own[chosen]!) chosen = i;
      best = Math.min(best, contest[i]!.ns);
    }
    sum += (contest[chosen]!.ns / best - 1) ** 2;
  });
  return sum;
}

/** Only the choice matters, not the estimate. So each cost is then nudged while that makes better ones. */
export function fitCosts(contests: readonly Contest[], start: Float64Array): Float64Array {
  const costs = leastSquares(contests, start);
  let estimates = contests.map((contest) => contest.map((trial) => estimate(trial, costs)));
  let least = regret(contests, estimates);
  for (const step of [1.3, 1.3, 1.15, 1.15, 1.07, 1.07, 1.03, 1.03]) {
    for (let i = 0; i < costs.length; i++) {
      for (const factor of [step, 1 / step]) {
        const change = costs[i]! * (factor - 1);
        const tried = contests.map((contest, at) =>
          contest.map(({ factors }, j) => estimates[at]![j]! + change * factors[i]!),
        );
        const found = regret(contests, tried);
        if (found < least) [costs[i], estimates, least] = [costs[i]! + change, tried, found];
      }
    }
  }
  return costs;
}
