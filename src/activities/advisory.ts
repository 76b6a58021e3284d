// What follows scoring. Neither step can fail a round.
import { countedEntries } from '../ledger/observations.js';
import { getRound, leaseOf } from '../ledger/rounds.js';
import { exportDataset } from '../reports/dataset/export.js';
import { band, passRateOf } from '../rules/band.js';
import type { Validator } from './validator.js';

export interface AdvisoryActivities {
  feedback(roundId: number): Promise<{ accepted: boolean }>;
  exportDataset(): Promise<void>;
}

export function advisoryActivities(validator: Validator): AdvisoryActivities {
  const { db, service, settings, log } = validator;
  return {
    async feedback(roundId) {
      const round = await getRound(db, roundId);
      const entries = await countedEntries(db, round);
      const pass_rate = passRateOf(entries);
      const feedback = {
        challenge_id: (await leaseOf(db, round)).challenge_id,
        pass_rate,
        band: band(pass_rate, entries.length, settings),
        num_responses: entries.length,
        dup_ratio: 0,
        verdicts: entries.filter(({ fault }) => !fault).map(({ uid, hotkey, passed }) => ({ uid, hotkey, passed })),
      };
      const refusal = await service.feedback(feedback, validator.stopping);
      if (refusal) log.warn({ round: roundId }, `The service did not take our feedback: ${refusal}`);
      return { accepted: !refusal };
    },

    exportDataset: () => exportDataset(db, validator),
  };
}
