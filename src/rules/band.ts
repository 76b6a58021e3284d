export type Band = 'unknown' | 'easy' | 'hard' | 'in_band';

export interface BandSettings {
  BAND_LOW: number;
  BAND_HIGH: number;
  DIFFICULTY_SAMPLES_M: number;
}

/** How hard a problem proved. Advisory: it reaches feedback and the dataset, never a score. */
export function band(passRate: number, sampled: number, settings: BandSettings): Band {
  if (sampled < settings.DIFFICULTY_SAMPLES_M) return 'unknown';
  if (passRate > settings.BAND_HIGH) return 'easy';
  return passRate < settings.BAND_LOW ? 'hard' : 'in_band';
}

export const passRateOf = (miners: readonly { passed: boolean }[]): number =>
  miners.filter(({ passed }) => passed).length / miners.length;
