/** How far {@link sortFiles} has come. */
export interface SortFilesProgress {
  /**
   * On one machine, `'read'` and then `'write'`. A distributed sort has `'sort'` for its inputs,
   * `'split'` to choose the parts, and `'merge'` to write them.
   */
  phase: 'read' | 'write' | 'sort' | 'split' | 'merge';
  /** How many rows are done, or in a distributed sort how many jobs. */
  done: number;
  /** What `done` will reach. It is unknown while rows are being read. */
  total: number | undefined;
  /** In a distributed sort, how many workers are listening. */
  workers?: number;
}

/** What {@link sortFiles} has made. */
export interface SortedFiles {
  /** How many rows were written. */
  rows: number;
  /** The output: one file, or the parts in their order. */
  files: string[];
  /**
   * The ids of the devices that sorted. In a distributed sort, each follows its host's name, as in
   * `node3/hip:0`.
   */
  devices: string[];
}
