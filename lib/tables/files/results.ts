/** How far {@link sortFiles} has come. */
export interface SortFilesProgress {
  /** One machine reads and writes rows. A flow sorts its inputs, splits the order, and merges each part. */
  phase: 'read' | 'write' | 'sort' | 'split' | 'merge';
  /** Rows on one machine, and jobs in a flow. */
  done: number;
  /** Unknown while rows are read. */
  total: number | undefined;
  /** In a flow, how many workers are listening. */
  workers?: number;
}

/** What {@link sortFiles} has made. */
export interface SortedFiles {
  rows: number;
  /** The output: one file, or the parts in their order. */
  files: string[];
  /** The ids of the devices that sorted. In a flow, each follows its host's name, as in `node3/hip:0`. */
  devices: string[];
}
