import { listDevices, openDevice } from '../../lib/index.js';

/** Every device, or only the one that HIPSORT_DEVICE asks for. If that is missing, this throws. */
export const devices =
  process.env.HIPSORT_DEVICE && process.env.HIPSORT_DEVICE !== 'auto'
    ? [openDevice()]
    : listDevices().map(({ id }) => openDevice(id));

export const gpus = devices.filter(({ backend }) => backend !== 'cpu');

/** For `describe.each`, which would print a whole device. */
export const namedDevices = devices.map((device) => [device.id, device]);

const maxElements = Number(process.env.HIPSORT_TEST_MAX_ELEMENTS ?? Infinity);

export const underSlowTool = maxElements < Infinity;

/** Whether a run under a slow tool has asked to skip cases of this size. */
export function tooLarge(elements) {
  return elements > maxElements;
}

export { withAlgorithm, withCrossovers } from '../../lib/cli/addon-calls.js';
