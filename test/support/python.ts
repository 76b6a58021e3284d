import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import which from 'which';

export const hostPython = which.sync('python3', { nothrow: true });

/** Runs a script that finds `given` defined and sets `answer`. Both travel as JSON. */
export async function askPython(python: string, script: string, given: unknown, env = {}) {
  const program = `import json, sys\ngiven = json.load(sys.stdin)\n${script}\nprint("\\n" + json.dumps(answer))`;
  const running = promisify(execFile)(python, ['-c', program], { maxBuffer: 2 ** 26, env: { ...process.env, ...env } });
  running.child.stdin!.end(JSON.stringify(given));
  return JSON.parse((await running).stdout.trim().split('\n').at(-1)!);
}
