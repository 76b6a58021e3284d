import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import type { Backend, Sandbox } from '../../src/sandbox/backend.js';
import { dockerBackend } from '../../src/sandbox/docker.js';
import { Engine } from '../../src/sandbox/engine.js';
import { parseSettings } from '../../src/settings/load.js';
import { packagePath } from '../../src/settings/paths.js';
import { Grader } from '../../src/verifiers/builtin/grader.js';
import { describeWith, scratchDir } from '../support/parts.js';
import { askPython, hostPython } from '../support/python.js';
import {
  BUBBLEWRAP,
  describeOnEachBackend,
  describeWithDocker,
  DOCKER,
  expecting,
  newGrader,
  type Values,
} from '../support/sandbox.js';
import { RIGHT, WRONG } from '../support/world.js';

const suite = expecting('0', '2', '4');
const PASSED = ['passed', 'passed', 'passed'];

/** A grader on a real backend, whose sandboxes the test can count and kill. */
async function watched(values: Values, capacity = { inFlight: 16, staged: 16 }) {
  const { builtin, runtime, backend } = await newGrader(values);
  const started: Sandbox[] = [];
  const start: Backend['start'] = async (spec) =>
    backend.start(spec).then((sandbox) => (started.push(sandbox), sandbox));
  return { grader: new Grader(builtin, runtime, { ...backend, start }, capacity), started };
}

describeOnEachBackend('grading', (values) => {
  test('sixteen honest programs of 2 s each pass a 5 s deadline, all at once', async () => {
    const { grader } = await watched(values);
    const honest = 'import time\ndef f(n):\n    while time.process_time() < 2: pass\n    return 0';
    const verdicts = await Promise.all(Array.from({ length: 16 }, () => grader.grade(honest, expecting('0'))));
    expect(verdicts.flatMap(({ statuses }) => statuses)).toEqual(Array(16).fill('passed'));
    await grader.close();
  });

  test('a staged sandbox is used once, and only while it is alive and holds the same code', async () => {
    const { grader, started } = await watched(values);
    for (const key of ['used', 'swapped', 'died']) await grader.stage(key, RIGHT);
    await started[2]!.remove();
    expect((await grader.grade(RIGHT, suite, { stagedAs: 'used' })).statuses).toEqual(PASSED);
    expect(started).toHaveLength(3);
    expect((await grader.grade(RIGHT, suite, { stagedAs: 'used' })).statuses).toEqual(PASSED);
    expect((await grader.grade(WRONG, suite, { stagedAs: 'swapped' })).statuses).toEqual(['passed', 'wrong_answer']);
    expect((await grader.grade(RIGHT, suite, { stagedAs: 'died' })).statuses).toEqual(PASSED);
    expect(started).toHaveLength(6);
    await grader.close();
  });
});

test('staging runs no candidate code, and stops at its cap', async () => {
  const { grader, started } = await watched(BUBBLEWRAP, { inFlight: 2, staged: 1 });
  const stamped = 'import time\nloaded = time.time()\ndef f(n): return loaded';
  await Promise.all(['a', 'b'].map((key) => grader.stage(key, stamped)));
  expect(started).toHaveLength(1);
  const stagedBy = Date.now() / 1000;
  expect(Number((await grader.grade(stamped, expecting('null'), { stagedAs: 'a' })).detail)).toBeGreaterThanOrEqual(
    stagedBy,
  );
  await grader.close();
});

describeWith('Python on PATH', hostPython, "the sandbox's CPU clock", () => {
  test.each([
    ['cpu.stat', 'usage_usec 2500000\nuser_usec 2000000\nsystem_usec 500000\n'],
    ['cpuacct/cpuacct.usage', '2500000000\n'],
  ])("reads a cgroup's %s", async (file, content) => {
    const cgroup = scratchDir();
    mkdirSync(join(cgroup, 'cpuacct'));
    writeFileSync(join(cgroup, file), content);
    const script =
      'import __future__\nscope = {}\nexec(compile(open(given[0]).read(), "usage", "exec", __future__.annotations.compiler_flag), scope)\nanswer = scope["cpu_clock"](given[1])()';
    expect(
      await askPython(hostPython!, script, [packagePath('src', 'sandbox', 'supervisor', 'usage.py'), cgroup]),
    ).toBe(2.5);
  });
});

describeWithDocker('the Docker backend', () => {
  const settings = parseSettings(DOCKER);

  test("a restart removes its owner's orphans, and neither a sibling's nor anyone else's", async () => {
    const [dead, sibling, restarted] = [
      new Engine(settings, 'orphans-a'),
      new Engine(settings, 'orphans-b'),
      new Engine(settings, 'orphans-a'),
    ];
    const create = (engine: Engine) =>
      engine.create(settings.DOCKER_IMAGE, ['true'], { memoryBytes: 2 ** 26, cpus: 1, pids: 16, scratchBytes: 0 }, {});
    const containers = [
      await create(dead),
      await create(sibling),
      await create(restarted),
      await dead.docker.createContainer({ Image: settings.DOCKER_IMAGE, Cmd: ['true'] }),
    ];
    await restarted.removeOrphans();
    const left = await Promise.all(containers.map((container) => container.inspect().then(Boolean, () => false)));
    await Promise.all(containers.map(({ id }) => dead.remove(id)));
    expect(left).toEqual([false, true, true, true]);
  });

  test('a sandbox that the daemon connected to a network refuses to run anything', async () => {
    const { builtin, runtime } = await newGrader(DOCKER);
    const engine = new Engine(settings, 'connected');
    const start = engine.startAttached.bind(engine);
    engine.startAttached = (image, argv, limits, options) =>
      start(image, argv, limits, {
        ...options,
        NetworkDisabled: false,
        HostConfig: { ...options.HostConfig, NetworkMode: 'host' },
      });
    const grader = new Grader(builtin, runtime, dockerBackend(engine), { inFlight: 1, staged: 0 });
    expect(await grader.probe()).toContain('not cut off from the network');
    await grader.close();
  });

  test('DOCKER_RUNTIME reaches the daemon, and a missing image is named', async () => {
    await expect(newGrader({ ...DOCKER, DOCKER_RUNTIME: 'absent' })).rejects.toThrow(/runtime.*absent/i);
    await expect(newGrader({ ...DOCKER, DOCKER_IMAGE: `sha256:${'0'.repeat(64)}` })).rejects.toThrow(
      'does not have the image',
    );
  });
});
