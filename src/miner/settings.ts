// The miner's own settings, under the reference's names. docs/mining.md describes them.
import { z } from 'zod';
import { flag, integer, number } from '../settings/schema.js';

export const MinerSettings = z.object({
  AXON_HOST: z.string().default('0.0.0.0'),
  AXON_PORT: integer(0, 65_535).default(8091),
  AXON_EXTERNAL_IP: z.union([z.ipv4(), z.ipv6()], 'must be the IP address at which validators can reach this miner'),
  MINER_MAX_CONCURRENT_REQUESTS: integer(1, 1024).default(4),
  MINER_MAX_REQUEST_BYTES: integer(1, 100_000_000).default(1_000_000),
  MINER_METAGRAPH_SYNC_S: number.positive().max(86_400).default(300),
  MINER_MIN_STAKE: number.min(0).default(0),
  MINER_REQUIRE_VALIDATOR_PERMIT: flag(true),
  GLM_BASE_URL: z.url({
    protocol: /^https?$/,
    error: 'must be the URL of an OpenAI-compatible API, such as https://HOST/v1',
  }),
  GLM_MODEL: z.string('must name a model'),
  GLM_API_KEY: z.string().optional(),
  GLM_MAX_TOKENS: integer(1, 10_000_000).optional(),
  GLM_TEMPERATURE: number.min(0).max(2).optional(),
  GLM_REQUEST_TIMEOUT_S: number.positive().max(3600).default(280),
  GLM_MAX_RETRIES: integer(0, 10).default(2),
});
export type MinerSettings = z.output<typeof MinerSettings>;
