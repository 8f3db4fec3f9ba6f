import type { Field } from './fields.js';
import type { Metadata } from './format.js';
import type { Footer } from './parquet/protocol.js';

/** What a file says of itself. */
export interface FileDescription {
  path: string;
  bytes: number;
  /** The columns as a reader sees them. Files with one schema may share this list. */
  fields: Field[];
  metadata: Metadata;
  /** The rows of each piece that can be read on its own: a row group, a record batch, or a whole stream. */
  groupRows: number[];
  parquet?: {
    footer: Footer;
    /** The Arrow schema that its writer has left in it. */
    hints: Field[] | undefined;
  };
  /** For Arrow, the memory that reading it takes. */
  batchBytes?: number;
}
