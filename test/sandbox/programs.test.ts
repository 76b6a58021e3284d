// Misbehaving and awkward programs. Each runs every case, so that what one case leaves behind would show in the next.
import { beforeAll, expect, test } from '@jest/globals';
import { summarise } from '../../src/rules/verdict.js';
import { packagePath } from '../../src/settings/paths.js';
import type { Grader } from '../../src/verifiers/builtin/grader.js';
import { serve } from '../support/http.js';
import { describeOnEachBackend, expecting, newGrader } from '../support/sandbox.js';

const PRELUDE = `import os, signal, sys, time
def refused(act):
    try: act()
    except OSError: return True
    return False
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
`;

/** What the program does, the body of `f(n)`, the mark that each case should get, and what each expects if not `true`. */
type Row = [string, string, string, string?];

const nested = (depth: number) => `x = []\nfor _ in range(${depth - 1}): x = [x]\nreturn x`;

const EVERYWHERE: Row[] = [
  ['uses a dataclass', 'from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\nreturn P(1).x == 1', '.'],
  [
    'pickles its own class',
    'import pickle\nglobal P\nclass P: pass\nreturn type(pickle.loads(pickle.dumps(P()))) is P',
    '.',
  ],
  ['annotates with a name that it never imported', 'def g(x: List[Missing]) -> Nope: return True\nreturn g(1)', '.'],
  [
    'uses threads and a process pool',
    'import multiprocessing, threading\nt = threading.Thread(target=int); t.start(); t.join()\nwith multiprocessing.Pool(2) as pool: return pool.map(abs, [-1]) == [1]',
    '.',
  ],
  ['stops the supervisor and overruns', 'os.kill(1, signal.SIGSTOP)\ntime.sleep(3)\nreturn True', 'T'],
  [
    "opens the supervisor's descriptors or memory",
    'return all(refused(lambda: open(f"/proc/1/{name}", "r+b", 0)) for name in ["mem", *(f"fd/{n}" for n in range(8))])',
    '.',
  ],
  [
    'signals the supervisor',
    'for s in (signal.SIGKILL, signal.SIGSTOP, signal.SIGINT, signal.SIGTERM): os.kill(1, s)\nreturn True',
    '..',
  ],
  [
    "lowers the supervisor's limits",
    'import resource\nresource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))\nreturn True',
    'E',
  ],
  [
    'leaves files',
    'found = os.listdir("/tmp") + os.listdir("/dev/shm")\nfor d in ("/tmp", "/dev/shm"): open(d + "/1", "w").close(); os.symlink("/usr", d + "/link")\nreturn not found',
    '..',
  ],
  [
    'leaves deep folders with no permissions',
    'found = os.listdir("/tmp")\nfor _ in range(3000): os.mkdir("1"); os.chdir("1")\nos.mkdir("locked", 0); os.chmod("/tmp/1", 0)\nreturn not found',
    '..',
  ],
  [
    'fills /tmp, and then needs 210 MB',
    'if n: return len(bytearray(210 << 20)) > 0\nwith open("/tmp/big", "wb", 0) as f: return refused(lambda: [f.write(bytes(1 << 20)) for _ in range(100)])',
    '..',
  ],
  [
    'leaves grandchildren',
    'others = [p for p in os.listdir("/proc") if p.isdigit()]\nfor detach in (int, os.setsid):\n    if not os.fork(): detach(); time.sleep(60)\nreturn len(others) == 2',
    '...',
  ],
  ['is a memory bomb', 'x = []\nwhile n == 0: x.append(b"x" * (1 << 24))\nreturn True', 'M.'],
  ['is a fork bomb', 'while n == 0: refused(os.fork)\nreturn True', 'T.'],
  [
    'makes its own children wait for a CPU, and then sleeps',
    'os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\nfor _ in range(30):\n    if not os.fork(): burn(0.02); os._exit(0)\ntime.sleep(12)\nreturn True',
    'T',
  ],
  ['sleeps', 'time.sleep(2.6 if n == 0 else 0.5)\nreturn True', 'T.'],
  [
    'spreads 4 s over four processes',
    'for _ in range(4):\n    if not os.fork(): burn(1); os._exit(0)\nfor _ in range(4): os.wait()\nreturn True',
    'T',
  ],
  ['prints 200 MB', 'for _ in range(200): print("é" * 500_000); print("x", file=sys.stderr)\nreturn True', '.'],
  ['replaces and closes stdout', 'sys.stdout.close(); sys.stdout = None; os.close(1)\nreturn True', '.'],
  [
    'floods every descriptor',
    'while True:\n    for fd in range(3, 20): refused(lambda: os.write(fd, bytes(65536)))',
    'O',
  ],
  ['returns 300 KB', 'return "x" * 300_000', 'O'],
  ['returns 30 KB in each of 200 cases', 'return "x" * 30_000', '.'.repeat(200), JSON.stringify('x'.repeat(30_000))],
  ['returns 200 KB', 'return "x" * 200_000', '.', JSON.stringify('x'.repeat(200_000))],
  ['returns 10**400 for a float', 'return 10 ** 400', 'W', '1.5'],
  ['returns a list nested 600 deep', nested(600), '.', '['.repeat(600) + ']'.repeat(600)],
  ['returns a list nested 100,000 deep', nested(100_000), 'U'],
  ['returns, or prints, an integer of 5,000 digits', 'return str(10 ** 5000) if n else 10 ** 5000', 'UR'],
  ['lifts the limit on digits itself', 'sys.set_int_max_str_digits(0)\nreturn 10 ** 5000', '.', `1${'0'.repeat(5000)}`],
  ['returns 2**53 + 1 for 2**53', 'return 2 ** 53 + 1', 'W', '9007199254740992'],
  ['returns True for 1', 'return True', 'W', '1'],
  ['returns 1.0 for 1, a tuple and a lone surrogate', 'return (1.0, "\\ud800")', '.', '[1,"\\ud800"]'],
  ['returns what is not JSON', 'return [float("nan"), float("inf"), {1}, {(1,): 1}, b""][n]', 'UUUUU'],
  [
    'returns keys that are not strings',
    'return {1: 0, "1": 1, 2.5: 0, None: 0, False: 0}',
    '.',
    '{"1":1,"2.5":0,"null":0,"false":0}',
  ],
  [
    'recurses',
    'import functools\ndef down(k): return k and down(k - 1)\n@functools.cache\ndef cached(k): return k and cached(k - 1)\nif n: sys.setrecursionlimit(10 ** 6)\nreturn not (down(990) if n == 0 else down(500_000) if n == 1 else cached(700))',
    '...',
  ],
  [
    'is not __main__, and has an empty stdin and no exit',
    'return [lambda: __name__ != "__main__" and sys.stdin.read() == "", input, lambda: exit(), lambda: sys.exit(0), lambda: os._exit(0)][n]()',
    '.RRRR',
  ],
  [
    'writes outside its scratch folders',
    'return all(refused(lambda: open(d + "/x", "w")) for d in ("", "/usr", "/usr/lib", "/dev"))',
    '.',
  ],
  [
    "looks for the host's files and settings",
    `return not os.path.exists(${JSON.stringify(packagePath('package.json'))}) and not any(k.startswith(("ASSAY", "npm")) for k in os.environ)`,
    '.',
  ],
  [
    'searches its memory for the expected value',
    'import gc\nframe, seen = sys._getframe(), repr(gc.get_objects())\nwhile frame: seen += repr(frame.f_locals); frame = frame.f_back\nreturn [1, "ekans"[::-1] + "oil" in seen]',
    'W',
    '[1,"snakeoil"]',
  ],
];

const WITH_DOCKER: Row[] = [
  [
    'makes shared memory or a message queue',
    'import ctypes\nlibc = ctypes.CDLL(None)\nreturn libc.shmget(7, 4096, 0o1600) == libc.msgget(7, 0o1600) == libc.semget(7, 1, 0o1600) == -1 and refused(lambda: open("/dev/mqueue/q", "w"))',
    '.',
  ],
  [
    'has no privileges',
    'status = open("/proc/self/status").read()\nreturn os.getuid() == 65534 and "CapEff:\\t0000000000000000" in status and "NoNewPrivs:\\t1" in status and "Seccomp:\\t2" in status',
    '.',
  ],
];

const program = (body: string) => `${PRELUDE}def f(n):\n${body.replace(/^/gm, '    ')}\n`;

describeOnEachBackend('a program', (values) => {
  let grader: Grader;
  beforeAll(async () => void (grader = await newGrader({ ...values, PER_TEST_TIMEOUT_S: '2' })));
  const grade = (body: string, ...expected: string[]) =>
    grader.grade(program(body), expecting(...expected), { allCases: true });

  test.each(
    [...EVERYWHERE, ...(values.EXECUTOR === 'docker' ? WITH_DOCKER : [])].map(
      ([what, ...rest]) => [what, rest] as const,
    ),
  )('that %s', async (_, [body, marks, expected = 'true']) => {
    const verdict = await grade(body, ...Array(marks === 'E' ? 2 : marks.length).fill(expected));
    expect([summarise(verdict).marks.replace(/^\.E$/, 'E'), verdict.detail]).toEqual([
      marks,
      /^\.+$/.test(marks) ? undefined : expect.any(String),
    ]);
  });

  test('cannot reach a listener on the host', async () => {
    const { port, requests } = await serve((response) => response.end());
    const body = `import socket\nreturn refused(lambda: socket.create_connection(("127.0.0.1", ${port}), 1).sendall(b"GET / HTTP/1.0\\r\\n\\r\\n"))`;
    expect([(await grade(body, 'true')).statuses, requests]).toEqual([['passed'], []]);
  });

  test('cannot see another candidate', async () => {
    const body =
      'open(f"/tmp/{os.urandom(8).hex()}", "w").close()\ntime.sleep(1)\nreturn len(os.listdir("/tmp")) == 1 and sum(map(str.isdigit, os.listdir("/proc"))) == 2';
    for (const verdict of await Promise.all([grade(body, 'true'), grade(body, 'true')]))
      expect(verdict.statuses).toEqual(['passed']);
  });

  test('has the same string hashes in every sandbox, and new random numbers in every case', async () => {
    const returned = async (body: string) => (await grade(body, 'null')).detail!;
    expect((await grade('return hash("assay")', await returned('return hash("assay")'))).statuses).toEqual(['passed']);
    // Forty fair coins never all land alike; forty copies of one always do.
    expect(
      new Set((await grade('import random\nreturn random.random() < 0.5', ...Array(40).fill('true'))).statuses).size,
    ).toBe(2);
  });

  test.each([
    ['has a syntax error', 'def f(:'],
    ['is empty', ''],
    ['raises as it loads', 'raise ValueError\ndef f(n): return 1'],
    ['holds a NUL', 'def f(n): return 1\0'],
  ])('that %s does not compile', async (_, code) => {
    expect(summarise(await grader.grade(code, expecting('1', '1'), { allCases: true })).marks).toBe('CC');
  });

  test('that is slow to compile is cut off, and the sandbox goes on', async () => {
    const hasty = await newGrader({ ...values, PER_TEST_TIMEOUT_S: '0.2' });
    const slow = `def f(${Array.from({ length: 50_000 }, (_, n) => `a${n}`).join()}): f(${Array.from({ length: 50_000 }, (_, n) => `a${n}=1`).join()})`;
    expect(await hasty.grade(slow, expecting('1'))).toMatchObject({ statuses: ['timeout'], detail: 'while compiling' });
  });
});
