export { challenge } from './challenge.js';
export { conformance, differential, verification } from './registry.js';
export { regrade } from './regrade.js';
export { rounds } from './rounds.js';
export { weights } from './weights.js';
