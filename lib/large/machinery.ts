// What load.ts loads.
export { checkedChunks, isChunks, WINDOW_LENGTH, windowsOf } from './chunks.js';
export { Crew } from './crew.js';
export { detached } from './lane.js';
export { Leaders } from './leaders.js';
export { mergeSort } from './merge-sort.js';
