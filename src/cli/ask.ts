// Questions to the person at the terminal. They go to standard error, which leaves standard output to the events.
import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer } from '../conversation/calls/approval.js';

export const APPROVAL_PROMPT = 'Run it? [y]es, [n]o, or say why not: ';
const TYPE_AHEAD_MS = 50;

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY && process.stdin.readable);
}

/** Undefined if the input ends. Ctrl-C is passed on as the signal that it usually is. */
export async function askLine(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
  await dropTypeAhead();
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const ended = new Promise<undefined>((resolve) => terminal.on('close', () => resolve(undefined)));
  try {
    return await Promise.race([ended, terminal.question(prompt, { signal })]);
  } catch {
    signal?.throwIfAborted();
    return undefined;
  } finally {
    terminal.close();
  }
}

/** What was typed before a question cannot be its answer. */
async function dropTypeAhead(): Promise<void> {
  process.stdin.setRawMode(true).resume();
  await sleep(TYPE_AHEAD_MS);
  process.stdin.setRawMode(false).pause();
}

/** Undefined for a blank line, or a yes with a rider. Only a plain yes approves. */
export function readAnswer(line: string): Answer | undefined {
  const text = line.trim();
  if (text === '') return undefined;
  if (/^y(es)?$/i.test(text)) return { approved: true };
  if (/^(y|yes|ok|okay|sure)\b/i.test(text)) return undefined;
  return /^no?$/i.test(text) ? { approved: false } : { approved: false, reason: text };
}
