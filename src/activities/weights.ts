// The steps of the `weights` workflow. Each begins by reading the chain, so any of them can be run again.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { weightsCall, whyRefused } from '../chain/calls.js';
import type { Subnet } from '../chain/subnet.js';
import { readStandings } from '../ledger/scores.js';
import {
  latestSubmissions,
  noteWeightWatch,
  openSubmission,
  readWeightWatch,
  type Submission,
} from '../ledger/submissions.js';
import { revealBlock } from '../rules/epochs.js';
import { POLICY } from '../rules/policy.js';
import { weightsInterval, type WeightVector, weightVector } from '../rules/weights.js';
import { enoughObservations, normalise } from '../rules/window.js';
import { refreshRegistrations } from './metagraph.js';
import { confirmCommits, settle, settleSigned, signedOf } from './settle.js';
import type { Validator } from './validator.js';

/** While waiting, the chain is read this often: for reveals, for a new rate limit and for the weights' age. */
const LOOK_EVERY_BLOCKS = 20;

export interface Look {
  due: boolean;
  /** Whether a commit of ours is still to be revealed. */
  unrevealed: boolean;
  waitMs: number;
}

export type Sent = { skipped: string } | { submission: number; status: Submission['status']; reason: string | null };

export interface WeightActivities {
  lookAtWeights(): Promise<Look>;
  /** Sees the undecided submission through, or else makes a new one. Resolves to null if none is due after all. */
  submitWeights(): Promise<Sent | null>;
}

interface Skip {
  skipped: string;
  blocked: 0 | 1;
}

/** The vector that these scores give. A uid that has changed hands gets nothing of its predecessor's. */
export async function vectorFor({ db }: Pick<Validator, 'db'>, { neurons }: Subnet): Promise<WeightVector | string> {
  const standings = (await readStandings(db)).filter(({ uid, hotkey }) => neurons[uid]?.hotkey === hotkey);
  if (!enoughObservations(standings.map(({ window }) => window.length)))
    return `no miner has ${POLICY.minWeightObservations} observations yet`;
  const scores = new Map(standings.map(({ uid, score }) => [uid, score]));
  const vector = weightVector(normalise(neurons.map(({ uid }) => scores.get(uid) ?? 0)));
  return vector.length > 0 ? vector : 'every score is zero';
}

export function weightActivities(validator: Validator, dryRun: boolean): WeightActivities {
  const { db, chain, hotkey, log } = validator;
  const undecided = async (): Promise<Submission | undefined> => (await latestSubmissions(db, 1, 'signed'))[0];
  // Registering moves the last update too, and then only the rate limit holds us back.
  const lastUpdateOf = ({ us }: Subnet): number | null =>
    us && us.lastUpdateBlock > us.registeredBlock ? us.lastUpdateBlock : null;

  function blocksUntilDue(subnet: Subnet): number {
    const { us, block, rateLimitBlocks, epochs } = subnet;
    const interval = lastUpdateOf(subnet) === null ? rateLimitBlocks + 1 : weightsInterval(rateLimitBlocks);
    const blocks = us?.lastUpdateBlock ? us.lastUpdateBlock + interval - block : 0;
    if (blocks > 0 || !subnet.commitReveal || epochs.tempo === 0) return blocks;
    // A commit sent in an epoch's last moments could land in the next one, and be readable an epoch too soon.
    const [left, margin] = [revealBlock(epochs, block, 1) - block, Math.max(3, 500 / chain.blockMs)];
    return left <= margin && epochs.tempo > 4 * margin ? left : 0;
  }

  async function note(subnet: Subnet, skip?: Skip | null): Promise<void> {
    const { skipped = null, blocked = 0 } = (skip === undefined ? await readWeightWatch(db) : skip) ?? {};
    await noteWeightWatch(db, {
      read_at: Date.now(),
      block: subnet.block,
      block_ms: chain.blockMs,
      last_update: lastUpdateOf(subnet),
      registered_block: subnet.us?.registeredBlock ?? null,
      interval_blocks: weightsInterval(subnet.rateLimitBlocks),
      skipped,
      blocked,
    });
  }

  async function build(subnet: Subnet): Promise<Submission | Skip> {
    await refreshRegistrations(validator, subnet);
    const vector = await vectorFor(validator, subnet);
    const refusal = whyRefused(subnet, typeof vector === 'string' ? undefined : vector);
    if (refusal) return { skipped: refusal, blocked: 1 };
    if (typeof vector === 'string') return { skipped: vector, blocked: 0 };
    if (dryRun) return { skipped: `this is a dry run; it would set ${vector.length} weights`, blocked: 0 };
    const { call, revealBlock: reveal_block } = weightsCall(chain, subnet, hotkey.publicKey, vector);
    const signed = await chain.sign(call, hotkey, subnet);
    return openSubmission(db, { vector: JSON.stringify(vector), signed: JSON.stringify(signed), reveal_block });
  }

  /** Sends the same bytes until the chain decides. Resolves to false if a dry run must leave it open. */
  async function seeThrough(submission: Submission, subnet: Subnet): Promise<boolean> {
    let refusal: string | undefined;
    while (!(await settleSigned(validator, submission, subnet))) {
      if (dryRun) return false;
      // Bytes that have just landed are refused too, so a refusal counts only after one more look.
      if (refusal) return settle(validator, submission, { status: 'failed', reason: refusal }).then(() => true);
      refusal = await chain.send(signedOf(submission));
      await sleep(chain.pollMs, undefined, { signal: Context.current().cancellationSignal });
      subnet = await chain.subnet(hotkey.address);
    }
    await note(subnet, null);
    return true;
  }

  return {
    async lookAtWeights() {
      const subnet = await chain.subnet(hotkey.address);
      await confirmCommits(validator, subnet);
      await note(subnet);
      const blocks = blocksUntilDue(subnet);
      return {
        due: blocks <= 0 || (await undecided()) !== undefined,
        unrevealed: (await latestSubmissions(db, 1, 'committed')).length > 0,
        waitMs: Math.ceil(Math.min(blocks > 0 ? blocks : Infinity, LOOK_EVERY_BLOCKS) * chain.blockMs),
      };
    },

    async submitWeights() {
      const open = await undecided();
      const subnet = await chain.subnet(hotkey.address);
      if (!open && blocksUntilDue(subnet) > 0) return null;
      let next = open ?? (await build(subnet));
      if ('id' in next && !(await seeThrough(next, subnet))) {
        next = { skipped: `this is a dry run; submission ${next.id} is not sent again`, blocked: 0 };
      }
      if ('id' in next) {
        const [{ id, status, reason } = next] = await latestSubmissions(db, 1);
        return { submission: id, status, reason };
      }
      await note(subnet, next);
      log[next.blocked ? 'error' : 'info'](`No weights are sent: ${next.skipped}`);
      return { skipped: next.skipped };
    },
  };
}
