// The demo miner: serves tasks, announces its axon, and keeps track of who the validators are.
import { Chain } from '../chain/connect.js';
import type { Metagraph } from '../chain/metagraph.js';
import { loadHotkey } from '../chain/wallet.js';
import { messageOf, UsageError } from '../rules/errors.js';
import type { Log } from '../settings/log.js';
import type { Settings } from '../settings/schema.js';
import { listen } from '../transport/listen.js';
import { modelSolver } from './model.js';
import { minerApp } from './server.js';
import type { MinerSettings } from './settings.js';

export function isValidator({ neurons }: Metagraph, signer: string, settings: MinerSettings): boolean {
  const neuron = neurons.find(({ hotkey }) => hotkey === signer);
  if (!neuron || Number(neuron.stakeRao) / 1e9 < settings.MINER_MIN_STAKE) return false;
  return neuron.validatorPermit || !settings.MINER_REQUIRE_VALIDATOR_PERMIT;
}

export async function startMiner(settings: Settings & MinerSettings, log: Log): Promise<{ close(): Promise<void> }> {
  const hotkey = loadHotkey(settings);
  const chain = await Chain.connect(settings);
  let metagraph = await chain.metagraph();
  if (!metagraph.neurons.some((neuron) => neuron.hotkey === hotkey.address)) {
    throw new UsageError(
      `WALLET_HOTKEY: ${hotkey.address} is not registered on subnet ${settings.NETUID}. Use \`btcli subnet register\`.`,
    );
  }

  const app = minerApp({
    hotkey,
    model: settings.GLM_MODEL,
    solve: modelSolver(settings, log),
    isAuthorised: (signer) => isValidator(metagraph, signer, settings),
    maxConcurrent: settings.MINER_MAX_CONCURRENT_REQUESTS,
    maxRequestBytes: settings.MINER_MAX_REQUEST_BYTES,
    maxResponseBytes: settings.MINER_MAX_RESPONSE_BYTES,
    maxSolveS: settings.GLM_REQUEST_TIMEOUT_S,
  });
  const server = await listen(app, settings.AXON_HOST, settings.AXON_PORT).catch((error: unknown) => {
    throw new UsageError(`AXON_HOST, AXON_PORT: ${messageOf(error)}`);
  });
  await chain.serveAxon(hotkey, { ip: settings.AXON_EXTERNAL_IP, port: server.port });
  log.info(`Serving as ${hotkey.address} at ${settings.AXON_EXTERNAL_IP}, port ${server.port}`);

  const syncing = setInterval(() => {
    chain.metagraph().then(
      (fresh) => (metagraph = fresh),
      (error: unknown) => log.warn(`Keeping the last metagraph: ${messageOf(error)}`),
    );
  }, 1000 * settings.MINER_METAGRAPH_SYNC_S);
  return {
    async close() {
      clearInterval(syncing);
      chain.close();
      await server.close();
    },
  };
}
