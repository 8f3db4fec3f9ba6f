// Makes sources of Parquet files' footers. Files with one schema share its fields.
import { Budget } from '../budget.js';
import { unreadable } from '../failure.js';
import { schemaFromText, schemaText, type Field } from '../fields.js';
import type { Metadata } from '../format.js';
import type { FileDescription } from '../source.js';
import type { Element, Footer } from './protocol.js';
import { CodecError, inOrder, inThread } from './threads.js';
import { fieldsOfSchema } from './types.js';

export const ARROW_SCHEMA = 'ARROW:schema';
const FILES_PER_CALL = 128;
/** Allows a few threads, which is all that footers are worth. */
const FOOTERS_LIMIT = 2 ** 28;

interface Schema {
  fields: Field[];
  hints: Field[] | undefined;
}

function cached<T>(cache: Map<string, T>, key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key)!;
}

export class ParquetDescriber {
  readonly #signal: AbortSignal | undefined;
  /** A hint's text also has the file's metadata, so `key` stands for its fields alone. */
  readonly #hints = new Map<string, { fields: Field[]; metadata: Metadata; key: string }>();
  readonly #schemas = new Map<string, Schema>();

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
  }

  /** Leaves out the files that don't start and end as Parquet. */
  async describe(paths: string[]): Promise<Map<string, FileDescription>> {
    const work = Array.from({ length: Math.ceil(paths.length / FILES_PER_CALL) }, (_, i) => {
      const own = paths.slice(i * FILES_PER_CALL, (i + 1) * FILES_PER_CALL);
      const run = (signal: AbortSignal): Promise<(Footer | undefined)[]> =>
        inThread('readFooters', [own], signal).catch((error: unknown) => {
          signal.throwIfAborted();
          throw unreadable((error instanceof CodecError && error.path) || own[0]!, error);
        });
      return { cost: 0, run };
    });
    const sources = new Map<string, FileDescription>();
    for await (const footers of inOrder(work, new Budget(FOOTERS_LIMIT), this.#signal)) {
      for (const footer of footers.filter((own) => own !== undefined)) {
        try {
          sources.set(footer.file.path, this.#sourceOf(footer));
        } catch (error) {
          throw unreadable(footer.file.path, error);
        }
      }
    }
    return sources;
  }

  #sourceOf(footer: Footer): FileDescription {
    const text = footer.metadata.get(ARROW_SCHEMA);
    const hint = text
      ? cached(this.#hints, text, () => {
          const schema = schemaFromText(text);
          return { ...schema, key: schemaText(schema.fields) };
        })
      : undefined;
    const { fields, hints } = cached(
      this.#schemas,
      footer.schema + (hint?.key ?? ''),
      (): Schema => {
        const elements = JSON.parse(footer.schema) as Element[];
        // Readers ignore a hint that was made for other columns.
        const own = hint?.fields.length === elements[0]!.children ? hint?.fields : undefined;
        return { fields: fieldsOfSchema(elements, own), hints: own };
      },
    );
    const metadata = new Map([...(hint?.metadata ?? []), ...footer.metadata]);
    metadata.delete(ARROW_SCHEMA);
    const { path, bytes } = footer.file;
    return {
      path,
      bytes,
      fields,
      metadata,
      groupRows: footer.groups.map(({ rows }) => rows),
      parquet: { footer: { ...footer, schema: '', metadata }, hints },
    };
  }
}
