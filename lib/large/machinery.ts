// Loaded by the first call that needs it, which keeps importing the package quick.
export { checkedChunks, isChunks, WINDOW_LENGTH, windowsOf } from './chunks.js';
export { Crew } from './crew.js';
export { Leaders } from './leaders.js';
export { mergeSort } from './merge-sort.js';
