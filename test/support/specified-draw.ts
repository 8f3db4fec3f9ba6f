// docs/sampling.md, "The arithmetic", step by step. It has no min-p, and no `topPMass`.
import { stagesOf } from '../../lib/verify/reference/filters.js';
import { range } from './data.js';
import { coinOf, randomOf } from './sampling.js';

const f32 = Math.fround;
const JUST_UNDER_ONE = 1 - 2 ** -20;

function unroundedWeightAt(exponent) {
  const x = Math.max(exponent, -41);
  const whole = f32(x + 3 * 2 ** 22) - 3 * 2 ** 22;
  let [series, factorial] = [0, 720];
  for (let i = 6; i >= 0; factorial /= i--) {
    series = f32(f32(series * (x - whole)) + f32(Math.LN2 ** i / factorial));
  }
  return series * 2 ** (40 + whole);
}

const sumOf = (tokens, termOf) =>
  tokens.reduce((sum, token) => sum + BigInt(Math.floor(termOf(token))), 0n);

/** The first tokens, up to the one at which their terms add up to `target`. */
function upTo(tokens, termOf, target) {
  let missing = BigInt(target);
  const last = tokens.findIndex((token) => (missing -= BigInt(Math.floor(termOf(token)))) <= 0n);
  return tokens.slice(0, last + 1);
}

export function specifiedSampler(logits, temperature = 1) {
  const ranked = range(logits.length).sort((a, b) => logits[b] - logits[a]);

  function filter(request) {
    let [kept, scale] = [ranked, f32(Math.LOG2E)];
    const exponentOf = (token) => f32(f32(logits[token] - logits[kept[0]]) * scale);
    const weightOf = (token) => unroundedWeightAt(exponentOf(token));
    const mass = () => Number(sumOf(kept, weightOf));
    const stages = {
      temperature: () => ((scale = f32(Math.LOG2E / f32(temperature))), kept),
      topK: () => kept.slice(0, request.topK),
      topP: () =>
        upTo(kept, weightOf, Math.max(1, Math.ceil(mass() * f32(request.topP) * JUST_UNDER_ONE))),
      topNSigma() {
        const dropOf = (token) => f32(logits[kept[0]] / 2 - logits[token] / 2);
        const depthOf = (token) => f32(dropOf(token) / dropOf(kept.at(-1)));
        const meanOf = (termOf) =>
          Number(sumOf(kept, (token) => termOf(token) * 2 ** 40)) / (kept.length * 2 ** 40);
        if (dropOf(kept.at(-1)) === 0) return kept;
        const mean = f32(meanOf(depthOf));
        const variance = meanOf((token) => f32(f32(depthOf(token) - mean) ** 2));
        const most = f32(f32(request.topNSigma) ** 2 * variance);
        return kept.filter((token) => f32(depthOf(token) ** 2) <= most);
      },
      typicalP() {
        const surpriseOf = (id) => (weightOf(id) < 1 ? 0 : f32(weightOf(id) * -exponentOf(id)));
        const mean = -f32(Number(sumOf(kept, surpriseOf)) / mass());
        const distanceOf = (token) => Math.abs(f32(exponentOf(token) - mean));
        const tieOf = (token) => (exponentOf(token) > mean ? 2 ** 33 - token : token);
        const nearest = kept.toSorted(
          (a, b) => distanceOf(a) - distanceOf(b) || tieOf(a) - tieOf(b),
        );
        const taken = new Set(
          upTo(nearest, weightOf, Math.floor(mass() * f32(request.typicalP)) + 1),
        );
        const isTaken = (token) => taken.has(token);
        return kept.slice(kept.findIndex(isTaken), kept.findLastIndex(isTaken) + 1);
      },
      xtc() {
        const { probability, threshold = 0.1 } = request.xtc;
        if (coinOf(request.seed, request.step) >= f32(probability)) return kept;
        const least = f32(Math.log2(mass() * f32(threshold) * JUST_UNDER_ONE) - 40);
        return kept.slice(
          Math.max(
            kept.findLastIndex((token) => exponentOf(token) >= least),
            0,
          ),
        );
      },
    };
    for (const stage of stagesOf({ ...request, temperature })) kept = stages[stage]();
    return { kept, weightOf };
  }

  function draw(request) {
    const { kept, weightOf } = filter(request);
    const target = ((randomOf(request.seed, request.step) * sumOf(kept, weightOf)) >> 64n) + 1n;
    return upTo(
      kept.toSorted((a, b) => a - b),
      weightOf,
      target,
    ).at(-1);
  }

  /** The p that the best `count` tokens just reach. */
  function topPAt(count) {
    const { weightOf } = filter({});
    const share = Number(sumOf(ranked.slice(0, count), weightOf)) / Number(sumOf(ranked, weightOf));
    return share / JUST_UNDER_ONE;
  }

  /** Best first. */
  const keptBy = (request) => filter(request).kept;

  return { keptBy, draw, topPAt };
}
