import { afterAll } from 'vitest';

import { saveCoverage } from './controls.js';

// Test workers are ended by a signal, which would lose the planner's coverage counts.
afterAll(saveCoverage);
