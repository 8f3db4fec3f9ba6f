// The heavy CPU peers. Each is a module of bench/cpu, which installs apart.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { timeOnHost } from '../lib/cli/bench/host-timer.js';
import { log } from '../lib/cli/bench/log.js';
import type { Case } from '../lib/cli/bench/report.js';
import type { Setup } from '../lib/cli/bench/setup.js';
import type { Trial } from '../lib/cli/bench/trial.js';
import { messageOf } from '../lib/common/errors.js';
import { inPackage } from '../lib/runtime/package-path.js';
import { requireValues } from '../lib/verify/answers.js';
import type { Answer } from '../lib/verify/inputs.js';
import { pick } from '../lib/verify/reference/order.js';

/** A peer's fastest call for one case, with the data in its own format already. */
export interface Contender {
  /** What is timed; or its microseconds, from a peer that is a program of its own. */
  run: (() => unknown) | number;
  /** Its result in the form of the operation's reference, to be held against ours. */
  result?(): unknown;
  /** Or the indices that it chooses from the first array. Peers order ties as they like. */
  indices?(): ArrayLike<number | bigint> | Promise<ArrayLike<number | bigint>>;
  dispose?(): unknown;
}

export interface Setting extends Case {
  threads: number;
  runs: number;
}

/** By operation. Each takes the entry's arguments, and gives undefined for a case that it can't do. */
export type Calls = Record<
  string,
  (args: never, setting: Setting) => Contender | undefined | Promise<Contender | undefined>
>;

interface Plugin {
  CALLS: Calls;
  version: string;
}

const FOLDER = inPackage('bench/cpu/dist/peers');

export function pluginNames(): string[] {
  return existsSync(FOLDER) ? readdirSync(FOLDER).map((file) => basename(file, '.js')) : [];
}

async function requireOurAnswer(contender: Contender, { x }: Trial, answer: Answer): Promise<void> {
  // Peers round their floats in their own ways.
  if (contender.result) requireValues(answer, await contender.result(), 1e-4);
  if (!contender.indices) return;
  const theirs = pick(x!.values, Int32Array.from(await contender.indices(), Number));
  const ours = pick(x!.values, (answer.indices ?? answer.result)!.values as Int32Array);
  if (ours.length !== theirs.length || ours.some((value, i) => value !== theirs[i])) {
    throw new Error('it chooses other values');
  }
}

export class Plugins {
  readonly versions: Record<string, string> = {};
  readonly #names: readonly string[];
  readonly #threads: number;
  readonly #loaded = new Map<string, Calls>();

  constructor({ peers, threads }: Setup) {
    this.#names = pluginNames().filter((name) => peers.includes(name));
    this.#threads = threads;
    // Polars reads this once, as it loads.
    process.env.POLARS_MAX_THREADS = String(threads);
  }

  async #callsOf(name: string): Promise<Calls> {
    if (!this.#loaded.has(name)) {
      // One that fails to load is not tried again.
      this.#loaded.set(name, {});
      const plugin = (await import(pathToFileURL(join(FOLDER, `${name}.js`)).href)) as Plugin;
      this.#loaded.set(name, plugin.CALLS);
      this.versions[name] = plugin.version;
    }
    return this.#loaded.get(name)!;
  }

  async #timeOne(name: string, trial: Trial, answer: Answer): Promise<number | undefined> {
    const {
      given,
      args,
      settings: { runs },
    } = trial;
    const calls = await this.#callsOf(name);
    const contender = await calls[given.op]?.(args as never, {
      threads: this.#threads,
      ...given,
      runs,
    });
    if (!contender) return undefined;
    try {
      await requireOurAnswer(contender, trial, answer);
      const { run } = contender;
      return typeof run === 'number' ? run : (await timeOnHost(run, runs)).medianUs;
    } finally {
      await contender.dispose?.();
    }
  }

  /** The microseconds of each that `joins` and can do the job. `answer` is ours. */
  async time(
    trial: Trial,
    answer: Answer,
    joins: (name: string) => boolean,
  ): Promise<Record<string, number>> {
    const times: Record<string, number> = {};
    for (const name of this.#names.filter(joins)) {
      try {
        const us = await this.#timeOne(name, trial, answer);
        if (us !== undefined) times[name] = us;
      } catch (error) {
        log(`${name} is left out: ${messageOf(error).split('\n')[0]}`);
      }
    }
    return times;
  }
}
