import { Device } from './device.js';
import { badArgument } from '../common/errors.js';
import { openDevice } from './open.js';

/** The device of an option that takes a `Device`, or whatever `openDevice` takes. */
export function deviceFrom(value: unknown, name: string): Device {
  if (value instanceof Device) return value;
  if (typeof value === 'string') return openDevice(value);
  throw badArgument('ERR_INVALID_ARG_TYPE', name, "a Device, or an id such as 'cpu'", value);
}
