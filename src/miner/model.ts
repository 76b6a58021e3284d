// A solver that asks an OpenAI-compatible chat endpoint. Replace this file's logic to mine better.
import { Agent, request, RetryAgent } from 'undici';
import { z } from 'zod';
import { rawCases } from '../protocol/cases.js';
import { writeJson } from '../protocol/exact-json.js';
import { type Language, languageOf, type TaskRequest } from '../protocol/messages.js';
import { messageOf } from '../rules/errors.js';
import { printable } from '../rules/text.js';
import type { Log } from '../settings/log.js';
import type { Solver } from './server.js';
import type { MinerSettings } from './settings.js';

const MAX_REPLY_BYTES = 8 * 2 ** 20;

const Completion = z.object({ choices: z.array(z.object({ message: z.object({ content: z.string() }) })).min(1) });

const FENCE_NAMES: Record<Language, string[]> = { python: ['python', 'python3', 'py'], rust: ['rust', 'rs'] };

function promptOf(task: TaskRequest): string {
  const form =
    languageOf(task) === 'rust'
      ? 'Write one Rust 2021 file that reads standard input and writes standard output.'
      : `Write a Python module that defines the function \`${task.entrypoint}\`.`;
  const examples = task.public_examples.length > 0 ? `Examples: ${writeJson(rawCases(task.public_examples))}` : '';
  return [task.statement, examples, `${form} Use only the standard library. Answer with one fenced code block.`]
    .filter(Boolean)
    .join('\n\n');
}

/** The first fence in the task's language, else the first fence, else the whole reply. */
export function codeIn(reply: string, language: Language): string {
  const fences = [...reply.matchAll(/^[ \t]*```[ \t]*([\w+-]*)[^\n]*\n(.*?)^[ \t]*```/gms)];
  const fence = fences.find(([, name = '']) => FENCE_NAMES[language].includes(name.toLowerCase())) ?? fences[0];
  return (fence?.[2] ?? reply).trim();
}

export function modelSolver(settings: MinerSettings, log: Log): Solver {
  // The task's deadline is the only timeout. Overload and server errors are tried again, as `Retry-After` allows.
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_REPLY_BYTES });
  const dispatcher = new RetryAgent(agent, { maxRetries: settings.GLM_MAX_RETRIES, methods: ['POST'] });
  return async (task, signal) => {
    try {
      const { statusCode, body } = await request(`${settings.GLM_BASE_URL.replace(/\/+$/, '')}/chat/completions`, {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          authorization: settings.GLM_API_KEY && `Bearer ${settings.GLM_API_KEY}`,
        },
        body: JSON.stringify({
          model: settings.GLM_MODEL,
          messages: [{ role: 'user', content: promptOf(task) }],
          max_tokens: settings.GLM_MAX_TOKENS,
          temperature: settings.GLM_TEMPERATURE,
        }),
        dispatcher,
        signal,
      });
      const text = await body.text();
      if (statusCode !== 200) throw new Error(`HTTP ${statusCode}`);
      const reply = Completion.parse(JSON.parse(text)).choices[0]?.message.content ?? '';
      return { code: codeIn(reply, languageOf(task)), raw_response: reply };
    } catch (error) {
      log.warn(`The model request failed: ${printable(messageOf(error))}`);
      return { code: '', raw_response: '<model request failed>' };
    }
  };
}
