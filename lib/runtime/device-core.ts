// What arrays, streams, graphs and samplers need of their device, so that none imports device.ts.
import type { Addon } from './addon.js';
import { pollBriefly } from './polling.js';
import { Resource } from './resource.js';
import { abortable } from './wait.js';

type Release = 'releaseArray' | 'releaseStream' | 'releaseGraph' | 'releaseSampler';

/** The part of a `Device` that calls its addon. */
export abstract class DeviceCore {
  readonly id: string;
  readonly #addon: Addon;
  readonly #index: number;
  readonly #registries: Partial<Record<Release, FinalizationRegistry<number>>> = {};
  #recording = false;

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

  /** @internal */
  wait<T>(options: unknown, start: () => Promise<T>): Promise<T> {
    this.requireNotRecording('a wait');
    // On the CPU device, polling would take a core from the work that it waits for.
    if (this.id !== 'cpu') pollBriefly(this.#addon);
    return abortable(options, start);
  }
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
