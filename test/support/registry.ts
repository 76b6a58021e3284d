import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchDir } from './parts.js';

export const MANIFEST = {
  contract: {
    id: 'vct_saysthesame',
    semantics: 'The answer is the key.',
    stages: [{ key: 'same', artifact_roles: ['answer'], reference_keys: ['key'] }],
  },
  runtime: { image_ref: 'tfp-runtime/python:1' },
  program: 'check.py',
  limits: { vcpu: 1, memory_mb: 256, disk_mb: 64, timeout_seconds: 20, network: 'none' },
  source: {
    source_uri: 'https://example.org/same',
    source_revision: 'b41f9e2c7d0a15368e94b2c1f7a08d35e6c9014b',
    license: 'MIT',
  },
};

export const fixture = (key: string, answer: string, expected_result: string, more = {}) => ({
  key,
  artifacts: { answer },
  reference: { key: 'yes' },
  expected_result,
  ...more,
});

/** A folder with these files. What is not text is written as JSON. */
export function folderOf(files: Record<string, unknown>) {
  const dir = scratchDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return dir;
}

/** A script that compares the answer with the key as `same` says, and scores it 1 or 0. */
export const checker = (same = 'answer == key') => `import glob, json
answer, key = (open(glob.glob(f"/input/{path}/*")[0]).read() for path in ("artifacts/answer", "reference/key"))
json.dump({"result": "verified" if ${same} else "refuted", "score": int(${same})}, open("/output/result.json", "w"))
`;

export const packageOf = (manifest: object = {}, files: Record<string, unknown> = {}) =>
  folderOf({
    'verifier.json': { ...MANIFEST, ...manifest },
    'fixtures.json': [fixture('same', 'yes', 'verified', { expected_score: 1 }), fixture('other', 'no', 'refuted')],
    'check.py': checker(),
    yes: 'yes',
    no: 'no',
    ...files,
  });
