/** Release policy 2026-08-10. Validators must agree on these values, so none of them is a setting. */
export const POLICY = {
  release: '2026-08-10',
  roundIntervalBlocks: 38,
  weightsIntervalBlocks: 180,
  rateLimitMarginBlocks: 20,
  sampleFraction: 0.5,
  speedFloor: 0.95,
  speedHalfLifeMs: 180_000,
  windowMaxSamples: 200,
  windowMinSamples: 4,
  minWeightObservations: 4,
} as const;

/** How far a signature's timestamp may be from its receiver's clock. */
export const MAX_SKEW_MS = 8000;
