import { readFileSync } from 'node:fs';
import { testData } from './parts.js';

/** Outputs that the reference computed. */
export const vectors = JSON.parse(readFileSync(testData('vectors.json'), 'utf8'));
