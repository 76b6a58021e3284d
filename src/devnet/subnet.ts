// The local subnet: a chain, a problem service and miners, each a real server on loopback.
import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { hotkeyFile } from '../chain/wallet.js';
import type { Solver } from '../miner/server.js';
import { Hotkey } from '../protocol/hotkey.js';
import type { Problem } from '../protocol/problems-file.js';
import { type LocalNode, type NodeOptions, startNode } from './chain/node.js';
import { Challenges, type Terms, TERMS } from './challenges.js';
import { type Habit, habitOf, type ScriptedMiner, startScriptedMiner } from './miners.js';
import { type LocalService, startService } from './service.js';

const NETUID = 5;
const BLOCK_MS = 50;
const WALLET = 'devnet';

export interface SubnetOptions {
  /** How many, with a mix of habits; or what each one does. They take the uids from 0. */
  miners: number | (Habit | Solver)[];
  problems: readonly Problem[];
  /** Where the wallet is written. */
  walletPath: string;
  /** Registers the hotkey `miner` too, with no axon, for `assay miner` to use. */
  spareMiner?: boolean;
  terms?: Partial<Terms>;
  chain?: Partial<NodeOptions>;
}

export interface LocalSubnet {
  /** The settings with which a validator joins. */
  values: Record<string, string>;
  node: LocalNode;
  service: LocalService;
  miners: ScriptedMiner[];
  validatorUid: number;
  close(): Promise<void>;
}

async function newHotkey(WALLET_PATH: string, WALLET_HOTKEY: string): Promise<string> {
  const [seed, file] = [randomBytes(32), hotkeyFile({ WALLET_PATH, WALLET_NAME: WALLET, WALLET_HOTKEY })];
  const ss58Address = Hotkey.fromSeed(seed).address;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(file, JSON.stringify({ secretSeed: `0x${seed.toString('hex')}`, ss58Address }), { mode: 0o600 });
  return ss58Address;
}

export async function startSubnet({ problems, walletPath, ...options }: SubnetOptions): Promise<LocalSubnet> {
  const isValidator = (signer: string): boolean =>
    node.chain.head.neurons.some((n) => n.validatorPermit && n.hotkey === signer);
  const behaviours =
    typeof options.miners === 'number' ? Array.from({ length: options.miners }, (_, n) => habitOf(n)) : options.miners;
  const miners = await Promise.all(
    behaviours.map((behaviour, uid) => startScriptedMiner(behaviour, uid, problems, isValidator)),
  );
  const neurons = [
    ...miners.map(({ hotkey, port }) => ({ hotkey: hotkey.address, axon: { ip: '127.0.0.1', port, block: 0 } })),
    { hotkey: await newHotkey(walletPath, 'validator'), validatorPermit: true, stakeRao: 1e13 },
    ...(options.spareMiner ? [{ hotkey: await newHotkey(walletPath, 'miner') }] : []),
  ];
  const node = await startNode({ netuid: NETUID, blockMs: BLOCK_MS, neurons, ...options.chain });
  const challenges = new Challenges(
    problems,
    { ...TERMS, ...options.terms },
    (uid) => node.chain.head.neurons[uid]?.hotkey,
  );
  const service = await startService(challenges, isValidator);
  return {
    values: {
      PROBLEM_SERVER_URL: service.url,
      PROBLEM_SERVER_ALLOW_INSECURE_HTTP: 'true',
      ALLOW_PRIVATE_AXONS: 'true',
      NETUID: String(NETUID),
      SUBTENSOR_NETWORK: 'local',
      SUBTENSOR_CHAIN_ENDPOINT: node.url,
      DRAND_PUBLIC_KEY: node.chain.beaconKey,
      WALLET_PATH: walletPath,
      WALLET_NAME: WALLET,
      WALLET_HOTKEY: 'validator',
    },
    node,
    service,
    miners,
    validatorUid: miners.length,
    close: async () => void (await Promise.all([node, service, ...miners].map((server) => server.close()))),
  };
}
