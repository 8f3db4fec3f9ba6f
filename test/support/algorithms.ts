/** A top-k for each way of each GPU algorithm, with its narrowest dtype if that isn't `uint8`. */
export const EACH_ALGORITHM: [algorithm: string, width: number, k: number, narrowest?: string][] = [
  ['laneSelect', 37, 4],
  ['laneSelect', 1201, 8],
  ['radixSelect', 5001, 50],
  ['radixSelect', 5001, 300],
  ['radixSelect', 9001, 8000],
  ['treeSelect', 20_001, 50],
  ['treeSelect', 20_001, 120],
  ['sampleSelect', 20_001, 700, 'uint16'],
  ['blockSort', 700, 90],
  ['sampleSort', 5001, 2000],
  ['radixSort', 1025, 90],
  ['segmentedSort', 1025, 90],
];
