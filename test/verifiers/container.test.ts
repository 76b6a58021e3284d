import { beforeAll, expect, test } from '@jest/globals';
import { getBlob } from '../../src/ledger/blobs.js';
import { addRuntime } from '../../src/ledger/contracts.js';
import type { Db } from '../../src/ledger/db.js';
import { fixturesOf } from '../../src/ledger/fixtures.js';
import { Engine, OWNER_LABEL } from '../../src/sandbox/engine.js';
import { parseSettings } from '../../src/settings/load.js';
import { chooseBackend, executeContainer } from '../../src/verifiers/container.js';
import { registerPackage } from '../../src/verifiers/package.js';
import { newLedger } from '../support/ledger.js';
import { MANIFEST, packageOf } from '../support/registry.js';
import { describeWithDocker, DOCKER } from '../support/sandbox.js';

const PRELUDE = `import json, os, socket, subprocess, time
def say(result, **more): json.dump({"result": result, **more}, open("/output/result.json", "w"))
def refused(act):
    try: act()
    except OSError: return True
os.mkdir("/output/evidence")
`;

describeWithDocker('a verifier', () => {
  const image = DOCKER.DOCKER_IMAGE!;
  const engine = new Engine(parseSettings(DOCKER), 'verifier-test');
  let db: Db;
  beforeAll(async () => {
    db = await newLedger();
    await addRuntime(db, 'tfp-runtime/test:1', image.replace(/.*@/, ''));
  });

  async function execute(
    script: string,
    limits = {},
    manifest: object = { runtime: { image_ref: 'tfp-runtime/test:1' } },
  ) {
    const implementation = await registerPackage(
      db,
      packageOf({ ...manifest, limits: { ...MANIFEST.limits, ...limits } }, { 'check.py': PRELUDE + script }),
    );
    const images = await chooseBackend(engine, implementation, image);
    return executeContainer(
      { db, engine, images },
      implementation,
      (await fixturesOf(db, implementation))[0]!.inputs,
      new AbortController().signal,
    );
  }

  test('sees the fixed interface, read-only and with no network, and its evidence is hashed and kept', async () => {
    const { evidence, ...execution } = await execute(`
manifest = json.load(open("/input/manifest.json"))
quota = [open(p).read().split()[0] for p in ("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us") if os.path.exists(p)]
os.mkdir("/output/evidence/deep")
json.dump([__file__, manifest["artifacts"]["answer"]["path"], open(manifest["reference"]["key"]["path"]).read(), os.getuid(), quota,
    [refused(lambda: open(p, "w")) for p in ("/input/x", __file__, "/x")], [name for _, name in socket.if_nameindex() if name.startswith("e")]], open("/output/evidence/deep/seen.json", "w"))
say("verified", score=0.5)`);
    expect(execution).toEqual({ result: 'verified', score: 0.5, reason: null, backend: 'docker' });
    expect(JSON.parse((await getBlob(db, evidence['deep/seen.json']!)).toString())).toEqual([
      '/input/checker/checker.py',
      '/input/artifacts/answer/no',
      'yes',
      65534,
      ['100000'],
      [true, true, true],
      [],
    ]);
  });

  test.each<[string, string, string, string, object?]>([
    ['runs too long', 'say("refuted"); time.sleep(60)', 'inconclusive', 'timeout', { timeout_seconds: 2 }],
    ['runs out of memory', 'say("refuted"); x = b"x" * (1 << 30)', 'inconclusive', 'memory_limit'],
    [
      'fills its scratch disk',
      'refused(lambda: open("/tmp/x", "wb").write(bytes(80 << 20))); say("refuted")',
      'inconclusive',
      'disk_limit',
    ],
    [
      'fills its scratch disk for a while',
      'refused(lambda: open("/tmp/x", "wb").write(bytes(80 << 20))); time.sleep(1); os.remove("/tmp/x"); say("refuted")',
      'inconclusive',
      'disk_limit',
    ],
    [
      'writes a huge sparse file',
      'say("refuted"); open("/output/evidence/x", "w").truncate(1 << 40)',
      'inconclusive',
      'output_limit',
    ],
    [
      'writes thousands of files',
      'say("verified")\nfor n in range(5000): open(f"/output/evidence/{n}", "w")',
      'inconclusive',
      'output_limit',
    ],
    ['writes no result', '', 'error', 'missing_result'],
    ['writes a malformed result', 'open("/output/result.json", "w").write("verified")', 'error', 'malformed_result'],
    ['claims an error', 'say("error")', 'error', 'malformed_result'],
    [
      'links its result',
      'say("verified"); os.rename("/output/result.json", "/output/r"); os.symlink("r", "/output/result.json")',
      'error',
      'missing_result',
    ],
    [
      'leaves links, pipes and odd names',
      'say("verified"); os.chdir("/output/evidence"); os.symlink("/etc/passwd", "link"); os.mkfifo("pipe"); open("a\\nb", "w"); open("..x", "w")',
      'verified',
      'output_dropped',
    ],
  ])('that %s', async (_, script, result, reason, limits = {}) => {
    expect(await execute(script, limits)).toEqual({ result, reason, score: null, backend: 'docker', evidence: {} });
  });

  test('in a container runs by digest whatever its tag says, and its arguments meet no shell', async () => {
    const runtime = { image_ref: 'moved:latest', image_digest: image.replace(/.*@/, '') };
    const script = `${PRELUDE}import sys; say("verified" if sys.argv[1] == "$(id); *" else "refuted")`;
    expect(
      await execute('', {}, { runtime, program: undefined, entrypoint: ['python3', '-c', script, '$(id); *'] }),
    ).toMatchObject({ result: 'verified' });
    expect(await execute('', {}, { runtime, program: undefined, entrypoint: ['/absent'] })).toMatchObject({
      result: 'error',
      reason: 'not_started',
    });
  });

  test('that no backend fits is told which requirement', async () => {
    const absent = {
      runtime: { image_ref: 'absent:1', image_digest: `sha256:${'0'.repeat(64)}` },
      program: undefined,
      entrypoint: ['x'],
    };
    await expect(execute('', {}, absent)).rejects.toThrow(/runtime.image_digest .* a run never pulls/);
    const small = new Engine(parseSettings(DOCKER), '');
    small.docker.info = (async () => ({ NCPU: 1, MemTotal: 2 ** 30 })) as any;
    for (const limit of [{ vcpu: 2 }, { memory_mb: 2048 }, { disk_mb: 2048 }]) {
      const implementation = await registerPackage(db, packageOf({ limits: { ...MANIFEST.limits, ...limit } }));
      await expect(chooseBackend(small, implementation, image)).rejects.toThrow(`limits.${Object.keys(limit)[0]} is`);
    }
  });

  test('leaves no container or volume behind', async () => {
    const filters = { label: [`${OWNER_LABEL}=verifier-test`] };
    expect([
      await engine.docker.listContainers({ all: true, filters }),
      (await engine.docker.listVolumes({ filters })).Volumes ?? [],
    ]).toEqual([[], []]);
  });
});
