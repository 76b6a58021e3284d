// One connection to subtensor at a time: a deadline on every call, and the next endpoint whenever it goes bad.
import { ApiPromise, WsProvider } from '@polkadot/api';
import pTimeout from 'p-timeout';
import { messageOf, UsageError } from '../rules/errors.js';
import { printable } from '../rules/text.js';

const CALL_LIMIT_MS = 15_000;
/** An error that we do not recognise may still be the connection's fault. */
const MAX_FAILURES = 3;
/** The library keeps some of every block that it reads, and only a new connection frees that. */
export const CALLS_PER_CONNECTION = 200;

/** Subtensor's own extensions add no bytes. */
export const SIGNED_EXTENSIONS = Object.fromEntries(
  ['SudoTransactionExtension', 'CheckShieldedTxValidity', 'SubtensorTransactionExtension', 'DrandPriority'].map(
    (name) => [name, { extrinsic: {}, payload: {} }],
  ),
);

/** The library's own subscription to the runtime version would end the process if it failed, so it gets none. */
class PollingProvider extends WsProvider {
  override get hasSubscriptions(): boolean {
    return false;
  }
}

interface Connection {
  provider: WsProvider;
  api: Promise<ApiPromise>;
  /** Aborts when the connection is given up, and with it every call that is waiting. */
  lost: AbortController;
  failures: number;
  calls: number;
}

export class Link {
  /** That of the first chain that answered. Every later connection must agree. */
  genesisHash: string | undefined;
  #connection: Connection | undefined;
  #turn = 0;
  #running = 0;
  #closed = false;

  constructor(
    private readonly endpoints: string[],
    readonly callLimitMs = CALL_LIMIT_MS,
  ) {}

  async call<T>(work: (api: ApiPromise) => Promise<T>): Promise<T> {
    if (this.#running++ === 0 && (this.#connection?.calls ?? 0) >= CALLS_PER_CONNECTION) {
      // The endpoint has done no wrong, so it keeps its turn.
      this.#turn--;
      this.reset();
    }
    try {
      const { connection, api } = await this.#open();
      connection.calls++;
      const result = await this.#within(connection, work(api));
      connection.failures = 0;
      return result;
    } finally {
      this.#running--;
    }
  }

  /** The next call connects afresh. */
  reset(): void {
    if (this.#connection) this.#drop(this.#connection);
  }

  close(): void {
    this.#closed = true;
    this.reset();
  }

  /** Tries each endpoint once. */
  async #open(): Promise<{ connection: Connection; api: ApiPromise }> {
    for (let tried = 1; ; tried++) {
      if (this.#closed) throw new Error('the chain connection is closed');
      const connection = (this.#connection ??= this.#connect());
      try {
        return { connection, api: await this.#within(connection, connection.api) };
      } catch (error) {
        this.#drop(connection);
        if (tried >= this.endpoints.length) throw error;
      }
    }
  }

  #connect(): Connection {
    const endpoint = this.endpoints[this.#turn++ % this.endpoints.length] ?? '';
    // An endpoint's path often holds an API key.
    const { host } = new URL(endpoint);
    // No cache: it would keep a failed call's answer, and every metagraph.
    const provider = new PollingProvider(endpoint, false, {}, undefined, 0);
    const api = provider.connect().then(async () => {
      await provider.isReady;
      const created = await ApiPromise.create({
        provider,
        signedExtensions: SIGNED_EXTENSIONS,
        noInitWarn: true,
        throwOnConnect: true,
      });
      const genesisHash = created.genesisHash.toHex();
      if ((this.genesisHash ??= genesisHash) !== genesisHash) throw new Error(`${host} is on another chain`);
      return created;
    });
    const connection = { provider, api, lost: new AbortController(), failures: 0, calls: 0 };
    for (const event of ['disconnected', 'error'] as const)
      provider.on(event, () => this.#drop(connection, `no connection to ${host}`));
    return connection;
  }

  async #within<T>(connection: Connection, work: Promise<T>): Promise<T> {
    const mute = setTimeout(
      () => this.#drop(connection, `the chain did not answer within ${this.callLimitMs / 1000} s`),
      this.callLimitMs,
    );
    work.catch(() => {});
    try {
      return await pTimeout(work, { milliseconds: Infinity, signal: connection.lost.signal });
    } catch (error) {
      if (++connection.failures >= MAX_FAILURES) this.#drop(connection);
      throw error instanceof UsageError ? error : new Error(printable(messageOf(error)));
    } finally {
      clearTimeout(mute);
    }
  }

  #drop(connection: Connection, why = 'the chain connection was replaced'): void {
    if (this.#connection !== connection) return;
    connection.lost.abort(new Error(why));
    this.#connection = undefined;
    connection.api.then((api) => api.disconnect()).catch(() => {});
    connection.provider.disconnect().catch(() => {});
  }
}
