import { type Logger, pino } from 'pino';
import pretty from 'pino-pretty';

export type Log = Logger;

/** JSON lines on stderr, or plain lines when that is a terminal. Stdout belongs to a command's result. */
export function createLog(level: string): Log {
  const stream = process.stderr.isTTY
    ? pretty({ destination: 2, sync: true, singleLine: true })
    : pino.destination({ dest: 2, sync: true });
  return pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, stream);
}
