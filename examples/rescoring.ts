// Finds candidates by the vectors' sign bits, which are quick to read, and rescores them in float16.
// The vectors are synthetic. Put your model's embeddings in place of `embed`.
import { gather, nearest, openDevice, take, toHalfBits } from 'hipsort';

const [DIMENSIONS, DOCUMENTS, TOPICS] = [256, 20_000, 400];
const [QUERIES, CANDIDATES, RESULTS] = [20, 100, 10];

const noise = (): Float32Array =>
  new Float32Array(DIMENSIONS).map(() => Math.random() - Math.random());
const topics = Array.from({ length: TOPICS }, noise);

function embed(topic: number): Float32Array {
  return noise().map((value, i) => value + topics[topic]![i]!);
}

/** One bit an element, which is a sixteenth of float16's size. */
function signBits(values: Float32Array): Uint8Array {
  const bits = new Uint8Array(values.length / 8);
  values.forEach((value, i) => (bits[i >> 3]! |= Number(value > 0) << (i & 7)));
  return bits;
}

const embeddings = new Float32Array(DOCUMENTS * DIMENSIONS);
for (let id = 0; id < DOCUMENTS; id++) embeddings.set(embed(id % TOPICS), id * DIMENSIONS);

const device = openDevice();
using halves = device.upload(toHalfBits(embeddings, 'float16'), {
  dtype: 'float16',
  shape: [DOCUMENTS, DIMENSIONS],
});
using bits = device.upload(signBits(embeddings), { shape: [DOCUMENTS, DIMENSIONS / 8] });

/** The ids of the best documents. Nothing but they leave the device. */
async function search(query: Float32Array): Promise<Int32Array> {
  using candidates = nearest(bits, signBits(query), CANDIDATES, { metric: 'hamming' });
  using rows = take(halves, candidates.indices);
  using best = nearest(rows, query, RESULTS, { metric: 'cosine' });
  using ids = gather(candidates.indices, best.indices);
  return await ids.download();
}

let matches = 0;
for (let topic = 0; topic < QUERIES; topic++) {
  const query = embed(topic);
  using exact = nearest(halves, query, RESULTS, { metric: 'cosine' });
  const wanted = await exact.indices.download();
  matches += (await search(query)).filter((id) => wanted.includes(id)).length;
}
const recall = Math.round((100 * matches) / (QUERIES * RESULTS));
console.log(
  `Among ${DOCUMENTS} synthetic documents on ${device.id}, bits and rescoring found ${recall}% of the exact top ${RESULTS}.`,
);
