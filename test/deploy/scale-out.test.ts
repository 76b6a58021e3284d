import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import which from 'which';
import { liveGraders } from '../../src/ledger/graders.js';
import { readStandings } from '../../src/ledger/scores.js';
import { assay, assayJson, startAssay } from '../support/cli.js';
import { newDatabaseUrl, postgresUrl } from '../support/ledger.js';
import { describeWith, scratchDir } from '../support/parts.js';
import { DOCKER } from '../support/sandbox.js';
import { startTemporal } from '../support/temporal.js';
import { until } from '../support/until.js';
import { answering, newSubnet, newWorld, WRONG } from '../support/world.js';

const run = promisify(execFile);
const SLOW = 'import time\ndef f(n):\n    time.sleep(0.2)\n    return 2 * n\n';

describeWith(
  'PostgreSQL and Docker',
  postgresUrl && DOCKER.DOCKER_IMAGE,
  'a validator with no Docker, on PostgreSQL',
  () => {
    test('spreads batches over two graders, loses nothing when one is killed, gives a broken one no work, and can be restored', async () => {
      const shared = {
        ...DOCKER,
        DATABASE_URL: await newDatabaseUrl(),
        TEMPORAL_ADDRESS: (await startTemporal()).address,
      };
      const noDocker = { DOCKER_HOST: `unix://${scratchDir()}/absent.sock` };
      const miners = Array.from({ length: 33 }, (_, uid) => answering(uid % 2 ? WRONG : SLOW));
      const world = await newWorld({ miners, values: { ...shared, ...noDocker }, validator: { grades: false } });
      // A grader is given no wallet, chain or service.
      const [first, second, broken] = [{}, {}, noDocker].map((values) =>
        startAssay(['run', '--role', 'grader', '--data-dir', scratchDir()], { ...shared, ...values }),
      );
      await until(
        'the graders',
        async () => (await liveGraders(world.db)).filter(({ language }) => language === 'python').length === 3,
      );

      const workersOf = async (id: number) => {
        const events = (await world.handleOf(id).fetchHistory()).events!;
        const grading = events
          .filter((event) => event.activityTaskScheduledEventAttributes?.activityType?.name === 'grade')
          .map(({ eventId }) => Number(eventId));
        const started = events.flatMap((event) => event.activityTaskStartedEventAttributes ?? []);
        return started
          .filter(({ scheduledEventId }) => grading.includes(Number(scheduledEventId)))
          .map(({ identity }) => parseInt(identity!));
      };
      const expected = miners.map((_, uid) => uid % 2 === 0);
      const worked = new Set<number>();
      for (let round = 0; round < 6 && worked.size < 2; round++) {
        const { id, entries } = await world.play();
        expect(entries.map(({ passed }) => passed)).toEqual(expected);
        for (const pid of await workersOf(id)) worked.add(pid);
      }
      expect(worked).toEqual(new Set([first!.child.pid, second!.child.pid]));

      const id = await world.allow();
      const busy = await until('a grader at work', async () => {
        const pending =
          (
            await world
              .handleOf(id)
              .describe()
              .catch(() => undefined)
          )?.raw.pendingActivities ?? [];
        return parseInt(
          pending.find(({ activityType, lastWorkerIdentity }) => activityType?.name === 'grade' && lastWorkerIdentity)
            ?.lastWorkerIdentity ?? '',
        );
      });
      await [first, second].find((grader) => grader!.child.pid === busy)!.stop('SIGKILL');
      const round = await world.ended(id, 'challenge-grader-killed');
      expect([round.outcome, round.entries.map(({ passed }) => passed)]).toEqual(['scored', expected]);
      expect(await workersOf(id)).not.toContain(broken!.child.pid);

      const [dump, restored] = [join(scratchDir(), 'ledger.dump'), await newDatabaseUrl()];
      await run('pg_dump', ['--format=custom', '--file', dump, shared.DATABASE_URL]);
      await run('pg_restore', ['--dbname', restored, dump]);
      const scores = (DATABASE_URL: string) => assayJson(['scores'], { DATABASE_URL });
      expect(await scores(restored)).toEqual(await scores(shared.DATABASE_URL));
      await Promise.all([first, second, broken].map((grader) => grader!.stop()));
      await world.close();
    }, 400_000);
  },
);

test('a copy of the ledger alone restores a validator, and its open round too', async () => {
  const world = await newWorld();
  await world.play();
  const [id, backup] = [await world.allow(), scratchDir()];
  world.service.intercept = (step, act) => (step === 'reveal' ? new Response(null, { status: 503 }) : act());
  await until('the commit', () => world.service.challenges.stats.committed === 2);
  await world.restart({ dataDir: backup }, () =>
    cpSync(join(world.dataDir, 'ledger.sqlite'), join(backup, 'ledger.sqlite')),
  );
  world.service.intercept = undefined;
  expect((await world.ended(id)).outcome).toBe('scored');
  expect((await readStandings(world.db))[0]!.window).toHaveLength(2);
  expect(world.service.challenges.stats).toMatchObject({ leased: 2, conflicting_commits: 0 });
  await world.close();
});

describeWith('openssl', which.sync('openssl', { nothrow: true }), 'with a certificate of its own', () => {
  test('Temporal is reached over TLS with an API key, and the service over HTTPS, only if it is trusted', async () => {
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratchDir(), name)) as [string, string];
    await run('openssl', [
      'req',
      '-x509',
      '-newkey',
      'rsa:2048',
      '-nodes',
      '-keyout',
      key,
      '-out',
      cert,
      '-subj',
      '/CN=localhost',
      '-addext',
      'subjectAltName=DNS:localhost',
      '-addext',
      'basicConstraints=critical,CA:FALSE',
    ]);
    let sent = '';
    const behindTls = async (port: string, ALPNProtocols: string[]) => {
      const server = createServer({ key: readFileSync(key), cert: readFileSync(cert), ALPNProtocols }, (socket) => {
        socket.on('error', () => {}).on('data', (bytes) => (sent += bytes.toString('latin1')));
        socket.pipe(connect(Number(port), '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
      }).unref();
      await once(server.listen(0, '127.0.0.1'), 'listening');
      return `localhost:${(server.address() as any).port}`;
    };
    const { values, service, dataDir } = await newSubnet();
    const TEMPORAL_ADDRESS = await behindTls((await startTemporal()).address.split(':')[1]!, ['h2']);
    const secure = {
      ...values,
      TEMPORAL_ADDRESS,
      TEMPORAL_API_KEY: 'sesame',
      PROBLEM_SERVER_URL: `https://${await behindTls(String(service.port), ['http/1.1'])}`,
      PROBLEM_SERVER_ALLOW_INSECURE_HTTP: 'false',
    };

    const { checks } = JSON.parse((await assay(['doctor', '--json', '--data-dir', dataDir], secure)).stdout);
    expect(checks.filter(({ state }: any) => state === 'fail').map(({ name }: any) => name)).toEqual([
      'service',
      'temporal',
    ]);
    expect(sent).toBe('');
    const validator = startAssay(['run', '--data-dir', dataDir], {
      ...secure,
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: cert,
      NODE_EXTRA_CA_CERTS: cert,
    });
    await until('a scored round', () => validator.output.stderr.includes('"outcome":"scored"'));
    expect((await validator.stop()).stderr).not.toContain('sesame');
  });
});
