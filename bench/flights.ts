// Real data for the benchmark: three million flights, which a module of bench/cpu reads.
import { pathToFileURL } from 'node:url';

import type { Table } from 'apache-arrow';

import { inPackage } from '../lib/runtime/package-path.js';

export const FLIGHTS = 3_000_000;

/** What a case needs is not installed, so the benchmark and the doctor leave it out. */
export class Unavailable extends Error {}

interface Reader {
  /** These columns, of date, delay, distance, origin and destination, in one batch. */
  table(columns: readonly string[]): Table;
  integers(column: string): BigInt64Array;
}

export async function flights(): Promise<Reader> {
  try {
    return (await import(pathToFileURL(inPackage('bench/cpu/dist/flights.js')).href)) as Reader;
  } catch (error) {
    throw new Unavailable('the flights need bench/cpu, in a clone', { cause: error });
  }
}
