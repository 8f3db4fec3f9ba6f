// What arrays, streams, graphs and samplers need of their device, so that none imports device.ts.
import { setImmediate } from 'node:timers';

import type { Addon } from './addon.js';
import { Resource } from './resource.js';
import { abortable } from './wait.js';

type Release = 'releaseArray' | 'releaseStream' | 'releaseGraph' | 'releaseSampler';

/** A GPU draws a token in less time than it takes one thread to wake another. */
const POLL_MS = 0.25;

/** The part of a `Device` that reaches its addon. */
export abstract class DeviceCore {
  readonly id: string;
  readonly #addon: Addon;
  readonly #index: number;
  readonly #registries: Partial<Record<Release, FinalizationRegistry<number>>> = {};
  #recording = false;
  /** Zero while nothing polls. */
  #pollUntil = 0;

  /** @internal */
  constructor(id: string, addon: Addon, index: number) {
    this.id = id;
    this.#addon = addon;
    this.#index = index;
  }

  /** @internal */
  get addon(): Addon {
    return this.#addon;
  }

  /** @internal */
  get index(): number {
    return this.#index;
  }

  /**
   * Releases the addon's objects of one kind, once their owners are collected.
   * @internal
   */
  registry(release: Release): FinalizationRegistry<number> {
    return (this.#registries[release] ??= new FinalizationRegistry(this.#addon[release]));
  }

  /** @internal */
  whileRecording(fn: () => unknown): void {
    this.#recording = true;
    try {
      fn();
    } finally {
      this.#recording = false;
    }
  }

  /**
   * For calls that return a promise, which would otherwise reject only after `record` has returned.
   * @internal
   */
  requireNotRecording(what: string): void {
    if (this.#recording) this.#addon.requireNotRecording(this.#index, what);
  }

  /**
   * Starts one of the addon's waits. On a GPU, each turn of the event loop looks for its end, for a
   * moment. The CPU's queue needs that core more.
   * @internal
   */
  wait<T>(options: unknown, start: () => Promise<T>): Promise<T> {
    this.requireNotRecording('a wait');
    const waiting = abortable(options, start);
    if (this.id !== 'cpu') {
      if (this.#pollUntil === 0) setImmediate(this.#poll);
      this.#pollUntil = performance.now() + POLL_MS;
    }
    return waiting;
  }

  readonly #poll = (): void => {
    if (this.#addon.poll() && performance.now() < this.#pollUntil) setImmediate(this.#poll);
    else this.#pollUntil = 0;
  };
}

/** An object of a device's addon. device.ts declares its `device`. */
export abstract class DeviceResource extends Resource {
  /** @internal */
  readonly nativeId: number;
  readonly #core: DeviceCore;
  readonly #release: Release;

  /** @internal */
  constructor(device: DeviceCore, nativeId: number, release: Release) {
    super();
    (this as { device: DeviceCore }).device = device;
    this.nativeId = nativeId;
    this.#core = device;
    this.#release = release;
    device.registry(release).register(this, nativeId, this);
  }

  /** @internal */
  protected get core(): DeviceCore {
    return this.#core;
  }

  /** Work that is already queued or recorded still runs. */
  dispose(): void {
    this.#core.registry(this.#release).unregister(this);
    this.#core.addon[this.#release](this.nativeId);
  }
}
