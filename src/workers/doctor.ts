// Pre-flight checks. None of them spends a lease, signs a transaction or binds the ledger.
import { isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { whyRefused } from '../chain/calls.js';
import { Chain } from '../chain/connect.js';
import { loadHotkey } from '../chain/wallet.js';
import { type Binding, checkBinding, readIdentity } from '../ledger/identity.js';
import { openLedger } from '../ledger/open.js';
import type { Hotkey } from '../protocol/hotkey.js';
import { type Check, clockFinding, diskFinding, fail, type Finding, ok, warn } from '../reports/checks.js';
import { datasetDir } from '../reports/dataset/export.js';
import { freeBytes } from '../reports/disk.js';
import { messageOf } from '../rules/errors.js';
import { Engine } from '../sandbox/engine.js';
import type { Values } from '../settings/load.js';
import type { Settings } from '../settings/schema.js';
import { knock } from '../transport/service.js';
import { openGrader } from '../verifiers/builtin/by-hand.js';
import {
  checkMainnetSettings,
  checkValidatorSettings,
  ignoredKeys,
  refuseUnimportedScores,
  withValidatorExecutor,
} from './preflight.js';
import { withTemporal } from './temporal.js';

export interface Examined {
  dataDir: string;
  settings: Settings;
  values: Values;
  role?: 'validator' | 'grader' | undefined;
  pull?: boolean | undefined;
}

/** Runs one check. Whatever it throws is its failure, with this advice. Resolves to whether it passed. */
type Examine = (name: string, advice: string, test: () => Promise<Finding> | Finding) => Promise<boolean>;

export async function examine(given: Examined): Promise<Check[]> {
  const checks: Check[] = [];
  const check: Examine = async (name, advice, test) => {
    const finding = await Promise.resolve()
      .then(test)
      .catch((error: unknown) => fail(messageOf(error), advice));
    checks.push({ name, ...finding });
    return finding.state !== 'fail';
  };
  const place = { ...given, settings: await withValidatorExecutor(given.settings) };
  const binding = given.role === 'grader' ? undefined : await examineValidator(place, check);
  await examineStores(place, check, binding);
  if (given.role !== 'validator') await examineSandbox(place, check);
  return checks;
}

async function examineValidator({ settings, values }: Examined, check: Examine): Promise<Binding | undefined> {
  const sound = await check('settings', 'Mend that key; docs/settings.md describes each.', () => {
    checkValidatorSettings(settings);
    const ignored = ignoredKeys(values);
    return ignored.length > 0 ? warn(`fixed by the release, and ignored: ${ignored.join(', ')}`) : ok('valid');
  });
  let hotkey: Hotkey | undefined;
  await check('wallet', 'Only the hotkey file is needed, unencrypted.', () =>
    ok((hotkey = loadHotkey(settings)).address),
  );
  if (!sound) return undefined;

  let skewMs: number | undefined;
  await check('service', 'Check PROBLEM_SERVER_URL, and that this host can reach it.', async () => {
    const answer = await knock(settings);
    skewMs = answer.skewMs;
    if (answer.status !== 401)
      throw new Error(`an unsigned lease got HTTP ${answer.status}, where the problem service answers 401`);
    return ok('refuses an unsigned lease, as it should');
  });
  await check('clock', '', () => clockFinding(skewMs ?? null));

  let chain: Chain | undefined;
  const connected = await check(
    'chain',
    'Check SUBTENSOR_NETWORK and NETUID, or list other nodes in SUBTENSOR_CHAIN_ENDPOINT.',
    async () => {
      chain = await Chain.connect(settings);
      if (chain.isMainnet) checkMainnetSettings(settings);
      const { block, neurons } = await chain.metagraph();
      const ipv6 = neurons.filter(({ axon }) => axon && isIPv6(axon.ip)).length;
      const routable = Object.values(networkInterfaces())
        .flat()
        .some((face) => face?.family === 'IPv6' && !face.internal && !face.scopeid);
      if (ipv6 > 0 && !routable)
        return warn(
          `${ipv6} miners serve on IPv6, and this host has no IPv6 address`,
          'Give it one, or they will all get zeros.',
        );
      return ok(
        `${chain.isMainnet ? 'mainnet' : 'not mainnet'}, block ${block}; subnet ${settings.NETUID} has ${neurons.length} uids`,
      );
    },
  );
  const [link, address] = [chain, hotkey?.address];
  if (connected && link && address) {
    await check(
      'registration',
      'Register the hotkey and stake to it with btcli. A permit comes at the next epoch.',
      async () => {
        const subnet = await link.subnet(address);
        const refusal = whyRefused(subnet);
        if (refusal) throw new Error(refusal);
        return ok(
          `uid ${subnet.us?.uid} may set weights, ${subnet.commitReveal ? 'by commit-reveal' : 'by the plain call'}`,
        );
      },
    );
  }
  link?.close();
  return link && address ? { genesis_hash: link.genesisHash, netuid: settings.NETUID, hotkey: address } : undefined;
}

async function examineStores(place: Examined, check: Examine, binding: Binding | undefined): Promise<void> {
  const { dataDir, settings } = place;
  await check('temporal', 'Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, or unset them for the embedded server.', () =>
    withTemporal(place, async ({ client, namespace, address }) => {
      await client.workflowService.describeNamespace({ namespace });
      return ok(settings.TEMPORAL_ADDRESS ? `namespace ${namespace} at ${address}` : 'the embedded server runs');
    }),
  );
  await check('ledger', 'Check --data-dir and DATABASE_URL.', async () => {
    const db = await openLedger({ dataDir, databaseUrl: settings.DATABASE_URL });
    try {
      const identity = await readIdentity(db);
      if (binding) checkBinding(identity, binding);
      if (place.role !== 'grader') await refuseUnimportedScores(db, settings);
      return ok(`${identity.id}, on ${settings.DATABASE_URL ? 'PostgreSQL' : 'SQLite'}`);
    } finally {
      await db.destroy();
    }
  });
  await check('disk', 'Check --data-dir and DATASET_DIR.', async () =>
    diskFinding(await freeBytes([dataDir, datasetDir(place)]), settings),
  );
}

async function examineSandbox({ settings: given, pull }: Examined, check: Examine): Promise<void> {
  const settings = { ...given, EXECUTOR: given.EXECUTOR ?? 'docker' };
  const engine = new Engine(settings, '');
  const findImage = async (image: string): Promise<Finding> => {
    if (pull && image.includes('@') && !(await engine.findImage(image))) await engine.pull(image);
    if (!(await engine.findImage(image))) throw new Error(`Docker does not have ${image}`);
    return ok(image);
  };
  const probe = async (language: 'python' | 'rust'): Promise<Finding> => {
    await (await openGrader(language, settings)).close();
    return ok(`a known-good program passed on ${settings.EXECUTOR}, with no network`);
  };
  const docker = settings.EXECUTOR === 'docker';
  if (
    docker &&
    !(await check('image', 'Start Docker, join its group, and run `assay doctor --pull`.', () =>
      findImage(settings.DOCKER_IMAGE),
    ))
  )
    return;
  await check('probe', 'The image needs `python3`, version 3.11 or later.', () => probe('python'));
  const advice =
    'Rust challenges are dropped until RUST_DOCKER_IMAGE names an image with rustc and python3; see deploy/rust.Dockerfile.';
  await check('rust', advice, async () => {
    try {
      if (docker) await findImage(settings.RUST_DOCKER_IMAGE);
      return await probe('rust');
    } catch (error) {
      return warn(messageOf(error), advice);
    }
  });
}
