// All that an entry of the table needs.
export { requireValues, wrongAnswer, type Answer } from '../../answers.js';
export * from '../../../../bench/flights.js';
export * from '../../inputs.js';
export type * from '../../operation.js';
export * from '../../reference/order.js';
export * from '../../patterns.js';
export * from '../../../../bench/targets.js';
