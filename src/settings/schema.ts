// Every setting, under its name in a `.env` file. docs/settings.md describes them.
import { z } from 'zod';

export const DEFAULT_PYTHON_IMAGE =
  'python:3.12-slim@sha256:57cd7c3a7a273101a6485ba99423ee568157882804b1124b4dd04266317710de';

export const flag = (fallback: boolean): z.ZodType<boolean> =>
  z.stringbool({ error: 'must be true or false' }).default(fallback);
export const number = z.coerce.number({ error: 'must be a number' });
export const integer = (min: number, max: number): z.ZodCoercedNumber =>
  number.int('must be a whole number').min(min).max(max);
const port = integer(0, 65_535);
const text = z.string();
const walletName = text
  .refine((name) => !name.startsWith('YOUR_'), 'still holds the placeholder from the example file')
  .default('default');
const image = text.regex(/^(\S+@)?sha256:[0-9a-f]{64}$/, 'must be pinned: NAME@sha256:DIGEST, or a local image id');

const UNIT_BYTES: Record<string, number> = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30 };
const bytes = text
  .regex(/^\d+[kmg]$/i, 'must be digits followed by k, m or g')
  .transform((size) => parseInt(size) * (UNIT_BYTES[size.slice(-1).toLowerCase()] ?? 1))
  .refine((size) => size >= 32 * 2 ** 20, 'must be at least 32m, or no program could run');

const service = {
  PROBLEM_SERVER_URL: z.url({ protocol: /^https?$/, error: 'must be an https:// URL' }).optional(),
  PROBLEM_SERVER_ALLOW_INSECURE_HTTP: flag(false),
  PROBLEM_SERVER_REQUEST_TIMEOUT_S: number.positive().max(3600).default(60),
};

const chain = {
  NETUID: integer(0, 65_535).default(0),
  SUBTENSOR_NETWORK: text.optional(),
  SUBTENSOR_CHAIN_ENDPOINT: text.optional(),
  DRAND_PUBLIC_KEY: text.regex(/^[0-9a-f]{192}$/i, 'must be 192 hex digits').optional(),
  WALLET_PATH: text.default('~/.bittensor/wallets'),
  WALLET_NAME: walletName,
  WALLET_HOTKEY: walletName,
};

const miners = {
  SOLVE_DEADLINE_S: number.positive().max(3600).default(300),
  MINER_MAX_RESPONSE_BYTES: integer(1, 1_000_000).default(128_000),
  VALIDATOR_SEND_CONCURRENCY: integer(1, 1024).default(32),
  DISPATCH_SUBSET_K: integer(0, 1024).optional(),
  SCORE_DECAY_NONRESPONDERS: flag(true),
  ALLOW_PRIVATE_AXONS: flag(false),
};

const grading = {
  EXECUTOR: z.enum(['docker', 'bubblewrap'], 'must be docker or bubblewrap; nothing runs unsandboxed').optional(),
  DOCKER_HOST: text.regex(/^(unix|tcp):\/\/./, 'must start with unix:// or tcp://').optional(),
  DOCKER_IMAGE: image.default(DEFAULT_PYTHON_IMAGE),
  RUST_DOCKER_IMAGE: image.default('sha256:bc05667bf1dacdbeb1491f15aacfeacc99ef3607f3b65274d62a509a003625fa'),
  DOCKER_RUNTIME: text.optional(),
  DOCKER_MEMORY: bytes.prefault('256m'),
  DOCKER_CPUS: number.positive().max(256).default(1),
  DOCKER_PIDS_LIMIT: integer(16, 4096).default(128),
  PER_TEST_TIMEOUT_S: number.positive().max(300).default(5),
  VALIDATOR_VERIFY_CONCURRENCY: integer(1, 256).default(16),
};

const records = {
  DATABASE_URL: z.url({ protocol: /^postgres(ql)?$/, error: 'must be a postgres:// URL' }).optional(),
  BLOB_RETENTION_DAYS: number.positive().default(90),
  VALIDATOR_SCORE_STATE_FILE: text.default('data/validator_scores.json'),
  DATASET_DIR: text.optional(),
  REWARD_PARTIAL_CREDIT: flag(false),
  BAND_LOW: number.min(0).max(1).default(0.35),
  BAND_HIGH: number.min(0).max(1).default(0.65),
  DIFFICULTY_SAMPLES_M: integer(1, 1024).default(8),
};

const temporal = {
  TEMPORAL_ADDRESS: text.optional(),
  TEMPORAL_NAMESPACE: text.default('default'),
  TEMPORAL_API_KEY: text.optional(),
  TEMPORAL_TLS: z.stringbool({ error: 'must be true or false' }).optional(),
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: text.optional(),
  TEMPORAL_TLS_CLIENT_CERT_PATH: text.optional(),
  TEMPORAL_TLS_CLIENT_KEY_PATH: text.optional(),
  TEMPORAL_UI_PORT: port.optional(),
  TEMPORAL_UI_URL: z.url({ protocol: /^https?$/ }).optional(),
};

const watching = {
  STATUS_HOST: text.default('127.0.0.1'),
  STATUS_PORT: port.optional(),
  STATUS_ALLOWED_HOSTS: text
    .toLowerCase()
    .transform((names) => names.split(/[\s,]+/))
    .default([]),
  MIN_FREE_DISK_GIB: number.min(0).default(2),
  LOG_LEVEL: text
    .toLowerCase()
    .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent']))
    .default('info'),
};

export const SettingsSchema = z
  .object({ ...service, ...chain, ...miners, ...grading, ...records, ...temporal, ...watching })
  .refine((s) => s.BAND_LOW <= s.BAND_HIGH, { path: ['BAND_LOW'], error: 'must not be above BAND_HIGH' })
  .refine((s) => !/^http:/i.test(s.PROBLEM_SERVER_URL ?? '') || s.PROBLEM_SERVER_ALLOW_INSECURE_HTTP, {
    path: ['PROBLEM_SERVER_URL'],
    error: 'must be https://, unless PROBLEM_SERVER_ALLOW_INSECURE_HTTP=true for a local test',
  })
  .refine((s) => !s.TEMPORAL_TLS_CLIENT_CERT_PATH === !s.TEMPORAL_TLS_CLIENT_KEY_PATH, {
    path: ['TEMPORAL_TLS_CLIENT_CERT_PATH'],
    error: 'must be set together with TEMPORAL_TLS_CLIENT_KEY_PATH',
  });

export type Settings = z.output<typeof SettingsSchema>;

/** Keys that older `.env` files hold, and that the release policy or Assay's design now fixes. */
export const IGNORED_KEYS = [
  'DETERMINISM_RUNS',
  'DISPATCH_SUBSET_FRACTION',
  'PAYMENT_DIFFICULTY_FLOOR',
  'PAYMENT_SPEED_FLOOR',
  'PAYMENT_SPEED_HALF_LIFE_MS',
  'PROBLEM_MAX_RESPONSE_BYTES',
  'ROUND_INTERVAL_BLOCKS',
  'SCORE_WINDOW_MAX_SAMPLES',
  'SCORE_WINDOW_MIN_SAMPLES',
  'SCORE_WINDOW_SECONDS',
  'VALIDATOR_CHALLENGES_PER_ROUND',
  'VALIDATOR_DISPATCH_CONCURRENCY',
  'VALIDATOR_MIN_WEIGHT_OBSERVATIONS',
  'WEIGHTS_INTERVAL_BLOCKS',
] as const;
