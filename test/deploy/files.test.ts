import { execFile } from 'node:child_process';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { packagePath } from '../../src/settings/paths.js';
import { describeWith, scratchDir } from '../support/parts.js';

const run = promisify(execFile);
const compose = process.env.ASSAY_TEST_COMPOSE;

describeWith('docker-compose (ASSAY_TEST_COMPOSE)', compose, 'docker-compose.yml', () => {
  async function config(settings: string) {
    const cwd = scratchDir();
    copyFileSync(packagePath('docker-compose.yml'), join(cwd, 'docker-compose.yml'));
    writeFileSync(join(cwd, '.env'), settings);
    return JSON.parse((await run(compose!, ['config', '--format', 'json'], { cwd, env: { HOME: cwd } })).stdout);
  }

  test('has no default password', () => expect(config('DOCKER_GID=999')).rejects.toThrow('POSTGRES_PASSWORD'));

  test('pins its images, keeps its ports on loopback, and gives the key to the validator and Docker to the grader', async () => {
    const services = Object.entries<any>((await config('POSTGRES_PASSWORD=p\nDOCKER_GID=999\nWALLET_NAME=w')).services);
    const mounting = (text: string) =>
      services
        .filter(([, { volumes = [] }]) => volumes.some(({ source }: any) => source.includes(text)))
        .map(([name]) => name);
    expect([mounting('wallets'), mounting('wallets/w/hotkeys/default'), mounting('docker.sock')]).toEqual([
      ['validator'],
      ['validator'],
      ['grader'],
    ]);
    for (const [, { image = 'built:0.0', ports = [], healthcheck, restart }] of services) {
      expect(image).toMatch(/:\d+\.\d+/);
      for (const { host_ip } of ports) expect(host_ip).toBe('127.0.0.1');
      expect(Boolean(healthcheck)).toBe(restart === 'unless-stopped');
    }
  });
});

describeWith('CI=true, since it installs every dependency again', process.env.CI, 'the packed package', () => {
  test('runs the demo from an empty folder', async () => {
    const [cwd, copy] = [scratchDir(), scratchDir()];
    // From a copy, since packing builds again, and other tests are running this build.
    await run(
      'sh',
      ['-c', 'git ls-files -z | xargs -0 cp --parents -t "$1" && ln -s "$PWD/node_modules" "$1"', 'sh', copy],
      { cwd: packagePath() },
    );
    await run('npm', ['pack', '--pack-destination', cwd], { cwd: copy });
    const [tarball] = readdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    await run('npm', ['install', '--no-audit', '--prefer-offline', `./${tarball}`], { cwd });
    const { stdout } = await run(join(cwd, 'node_modules', '.bin', 'assay'), ['demo', '--rounds', '8', '--json'], {
      cwd,
    });
    expect(JSON.parse(stdout).chain_weights.length).toBeGreaterThan(0);
  }, 900_000);
});
