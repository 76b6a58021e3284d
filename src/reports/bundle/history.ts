// Any round's history replays, so this ties a bundle's history to the round that its evidence describes.
import { z } from 'zod';
import { decodeMessage } from '../../protocol/decode.js';
import type { Evidence } from '../../protocol/evidence.js';
import type { Bundle } from './format.js';

const Payloads = z.object({ payloads: z.array(z.object({ data: z.string() })) });

const Event = z.object({
  workflowExecutionStartedEventAttributes: z.object({ input: Payloads }).optional(),
  activityTaskCompletedEventAttributes: z.object({ result: Payloads }).optional(),
});

const Stated = z.object({ roundId: z.int(), commitHash: z.string(), suiteHash: z.string() }).partial();

export function whyForeign({ events }: Bundle['history'], evidence: Evidence): string | undefined {
  const signed = { roundId: evidence.round_id, commitHash: evidence.commit_hash, suiteHash: evidence.suite_hash };
  for (const event of events) {
    const { workflowExecutionStartedEventAttributes: started, activityTaskCompletedEventAttributes: completed } =
      Event.safeParse(event).data ?? {};
    const stated = decodeMessage(
      Stated,
      Buffer.from((started?.input ?? completed?.result)?.payloads[0]?.data ?? '', 'base64'),
    );
    const [other] =
      Object.entries(stated.ok ? stated.value : {}).find(
        ([key, value]) => value !== signed[key as keyof typeof signed],
      ) ?? [];
    if (other) return `its ${other} is not the one in the evidence`;
  }
  return undefined;
}
