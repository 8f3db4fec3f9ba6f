// A program may hold several copies of Arrow, and each copy has builds for `import` and `require`.
// They refuse each other's objects, so a result is made with the classes of its input.
import type { Data, Int, RecordBatch, Schema, Table, Vector } from 'apache-arrow';
import * as imported from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { requireAtRunTime } from '../../runtime/package-path.js';

export interface VectorClasses {
  Data: typeof Data;
  Vector: typeof Vector;
}

export interface TableClasses extends VectorClasses {
  RecordBatch: typeof RecordBatch;
  Schema: typeof Schema;
  Table: typeof Table;
}

/** The class that first defines `method`: a subclass may have another constructor. */
function baseClassOf(instance: object, method: string): unknown {
  const prototype = Object.getPrototypeOf(instance) as object;
  return method in (Object.getPrototypeOf(prototype) as object)
    ? baseClassOf(prototype, method)
    : prototype.constructor;
}

export function classesOfVector(vector: Vector): VectorClasses {
  return {
    Data: vector.data[0]!.constructor,
    Vector: baseClassOf(vector, 'getChildAt'),
  } as VectorClasses;
}

export function classesOfBatch(batch: RecordBatch): TableClasses {
  const column = batch.getChildAt(0);
  return {
    Data: batch.data.constructor,
    Vector: column?.constructor,
    RecordBatch: baseClassOf(batch, 'getChildAt'),
    Schema: batch.schema.constructor,
    Table: batch.concat().constructor,
  } as TableClasses;
}

/** The type `int32`, from the same copy as `other`. */
export function int32Like(other: Int): Int {
  return new (baseClassOf(other, 'bitWidth') as typeof Int)(true, 32);
}

/** A copy of a type, with some of its properties changed. */
export function altered<T extends object>(type: T, changes: Partial<T>): T {
  return Object.assign(Object.create(Object.getPrototypeOf(type) as object) as T, type, changes);
}

/** The build of Arrow that made `data`. It must be of the copy beside hipsort. */
export function arrowOf(data: Data): typeof imported {
  if (data.constructor === imported.Data) return imported;
  const required = requireAtRunTime('apache-arrow') as typeof imported;
  if (data.constructor === required.Data) return required;
  throw codedError(
    'ERR_INVALID_ARG_TYPE',
    "the batches come from another copy of 'apache-arrow' than the one beside hipsort; install only one, or pass them through IPC",
  );
}
