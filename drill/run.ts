// One validator against `assay devnet`, with one fault after another.
import { existsSync } from 'node:fs';
import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Env, startCommand, stop } from '../bench/command.js';
import { openLedger } from '../src/ledger/open.js';
import { latestRounds, type Round } from '../src/ledger/rounds.js';
import { parseSettings, readValues } from '../src/settings/load.js';
import { createLog } from '../src/settings/log.js';
import { Closers } from '../src/workers/closers.js';
import { startEmbedded } from '../src/workers/embedded-temporal.js';
import { auditRounds, auditWeights, serversUnder } from './audit.js';
import { Dockerd } from './dockerd.js';
import { chainProxy, serviceProxy } from './proxies.js';

export const MOMENTS = [
  ...['lease', 'commit', 'reveal', 'feedback', 'weights'].flatMap((step) => [`before ${step}`, `after ${step}`]),
  'asking',
  'grading',
  'random',
];
export const FAULTS = ['kill worker', 'kill Temporal', 'kill both', 'kill Docker', 'lose reply', 'chain away'] as const;

export interface Planned {
  fault: (typeof FAULTS)[number];
  moment: string;
  /** From 0 to 1: how far into the moment. */
  jitter: number;
}

export interface Drill {
  dir: string;
  plan: Planned[];
  /** With a Temporal server of its own, the worker can die alone. */
  ownTemporal: boolean;
  /** Grades on a Docker daemon of the drill's own, with this image. Without one, on bubblewrap. */
  image: string | undefined;
  say(line: string): void;
}

export interface Outcome {
  /** For each fault: seconds from the moment that all was available again until every open round had moved on. */
  resumedS: number[];
  rounds: number;
  violations: string[];
}

const GIVE_UP_MS = 120_000;
const DELAYED: Record<string, [after: string, withinMs: number]> = {
  asking: ['after lease', 400],
  grading: ['after reveal', 150],
  random: ['after lease', 2000],
};

async function until(what: string, holds: () => unknown): Promise<void> {
  for (const giveUpAt = Date.now() + GIVE_UP_MS; !(await holds()); await sleep(50)) {
    if (Date.now() > giveUpAt) throw new Error(`Gave up waiting for ${what}.`);
  }
}

export async function runDrill({ dir, plan, ownTemporal, image, say }: Drill): Promise<Outcome> {
  const closers = new Closers();
  try {
    await mkdir(dir, { recursive: true });
    const [dataDir, config] = [join(dir, 'data'), join(dir, 'devnet.env')];
    const devnet = startCommand(dir, ['devnet', '--write-config', config], {});
    closers.add(() => stop(devnet));
    await until('the local subnet', () => existsSync(config));
    const values = readValues(config, {});
    const settings = parseSettings(values);

    let armed: { moment: string; strike(): Promise<boolean> } | undefined;
    const watch = async (moment: string): Promise<boolean> => {
      const due = armed?.moment === moment ? armed : undefined;
      if (due) armed = undefined;
      return (await due?.strike()) ?? false;
    };
    const service = closers.own(await serviceProxy(settings.PROBLEM_SERVER_URL ?? '', watch));
    const chain = closers.own(await chainProxy(settings.SUBTENSOR_CHAIN_ENDPOINT ?? '', watch));
    const env: Env = {
      ...values,
      PROBLEM_SERVER_URL: service.url,
      SUBTENSOR_CHAIN_ENDPOINT: chain.url,
      EXECUTOR: 'bubblewrap',
      STATUS_PORT: '0',
      TEMPORAL_UI_PORT: '0',
    };
    const docker = image ? closers.own(new Dockerd(join(dir, 'docker'))) : undefined;
    if (docker && image) {
      await docker.start().then(() => docker.load(image));
      Object.assign(env, { EXECUTOR: 'docker', DOCKER_HOST: docker.host, DOCKER_IMAGE: image });
    }
    if (ownTemporal) {
      const server = await startEmbedded({ dataDir: dir, namespace: 'default', uiPort: 0, log: createLog('silent') });
      closers.add(() => server.stop());
      env.TEMPORAL_ADDRESS = server.address;
    }

    const db = await openLedger({ dataDir });
    closers.add(() => db.destroy());
    const start = (): ReturnType<typeof startCommand> => {
      const child = startCommand(dir, ['run'], env);
      child.stderr.on('data', (text: Buffer) => void appendFile(join(dir, 'validator.log'), text).catch(() => {}));
      // As an operator's service manager would.
      return child.on('exit', (code) => code === 1 && (worker = start()));
    };
    let worker = start();
    closers.add(() => stop(worker));

    const strike = async (fault: Planned['fault']): Promise<void> => {
      if (fault === 'kill Temporal' || fault === 'kill both')
        for (const pid of await serversUnder(dir)) process.kill(pid, 'SIGKILL');
      if (fault === 'kill worker' || fault === 'kill both') await stop(worker, 'SIGKILL');
      if (fault === 'kill Docker') await docker?.stop('SIGKILL');
      if (fault === 'chain away') chain.shut(true);
    };
    const mend = async (fault: Planned['fault']): Promise<void> => {
      if (fault === 'kill worker' || fault === 'kill both') worker = start();
      if (fault === 'kill Docker') await docker?.start();
      if (fault === 'chain away') await sleep(3000).then(() => chain.shut(false));
    };
    const stepOf = (round: Round): string => `${round.id} ${round.phase}`;

    const resumedS: number[] = [];
    for (const { fault, moment, jitter } of plan) {
      const [trigger, withinMs] = DELAYED[moment] ?? [moment, 0];
      let struck = false;
      const hit = (): Promise<unknown> =>
        sleep(jitter * withinMs)
          .then(() => strike(fault))
          .then(() => (struck = true));
      armed = {
        moment: trigger,
        strike: async () => (withinMs > 0 ? void hit() : await hit(), fault === 'lose reply'),
      };
      await until(moment, () => struck);
      await mend(fault);

      const [mendedAt, before] = [performance.now(), await latestRounds(db, 5)];
      const stuck = before.filter(({ outcome }) => !outcome).map(stepOf);
      await until(`work to resume after "${fault}" at "${moment}"`, async () => {
        const now = (await latestRounds(db, 10)).map(stepOf);
        return stuck.length > 0 ? !stuck.some((step) => now.includes(step)) : now[0] !== before.map(stepOf)[0];
      });
      resumedS.push((performance.now() - mendedAt) / 1000);
      say(`${fault.padEnd(14)} ${moment.padEnd(16)} resumed in ${resumedS.at(-1)?.toFixed(1)} s`);
    }

    service.shut(true);
    await until('the last round', async () => {
      const rounds = await latestRounds(db, 10);
      return (
        rounds[0]?.outcome === 'empty' &&
        rounds.every(({ outcome, exported_at }) => outcome && (outcome !== 'scored' || exported_at))
      );
    });
    const violations = [...(await auditRounds(db, dataDir, settings))];
    const containers = async (): Promise<number> =>
      (await docker?.engine.docker.listContainers({ all: true }))?.length ?? 0;
    await until('containers to be removed', async () => (await containers()) === 0).catch(() =>
      violations.push('a container was left behind'),
    );
    await stop(worker);
    if (worker.exitCode !== 0) violations.push(`SIGTERM ended the validator with ${worker.exitCode}`);
    if ((await serversUnder(dataDir)).length > 0) violations.push('an embedded Temporal server was left behind');
    violations.push(...(await auditWeights(db, settings)));
    return {
      resumedS,
      rounds: (await latestRounds(db, 1e6)).filter(({ outcome }) => outcome === 'scored').length,
      violations,
    };
  } finally {
    await closers.close();
  }
}
