// Each program that the host asks for leads a session of its own, so all that it starts can be found and ended.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel } from '../protocol/channel.js';
import type { Program } from '../protocol/requests.js';

const KEPT_ERROR_CHARACTERS = 16_000;
/** A background job may hold the pipes open for ever. This is how long they get after the program's exit. */
const DRAIN_MS = 100;

export interface ProcessInfo {
  pid: number;
  state: string;
  parent: number;
  group: number;
  session: number;
  /** The process group that has this process's terminal, or -1. */
  foreground: number;
}

/** Sessions that may still have processes. */
export const sessions = new Set<number>();

export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

export function listProc(path: string): string[] {
  try {
    return readdirSync(`/proc/${path}`);
  } catch {
    return [];
  }
}

/** Empty where there is no /proc. */
export function allProcesses(): ProcessInfo[] {
  return listProc('').flatMap((name) => {
    const stat = /^\d+$/.test(name) ? readProc(`${name}/stat`) : '';
    // The program's name comes first, in brackets, and may hold anything.
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [parent = 0, group = 0, session = 0, , foreground = -1] = fields.slice(0, 5).map(Number);
    return state ? [{ pid: Number(name), state, parent, group, session, foreground }] : [];
  });
}

export function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    if (group > 1) process.kill(-group, signal);
  } catch {
    // It has ended already.
  }
}

export function signalSession(session: number, signal: NodeJS.Signals): void {
  const groups = allProcesses().flatMap((info) => (info.session === session ? [info.group] : []));
  for (const group of new Set([session, ...groups])) signalGroup(group, signal);
}

/** Drops a session that has emptied: its number may come to mean another one. */
export function forgetIfEmpty(session: number): void {
  if (!allProcesses().some((info) => info.session === session)) sessions.delete(session);
}

export function endAllProcesses(): void {
  for (const session of sessions) signalSession(session, 'SIGKILL');
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  pid: number;
  /** Settles once the program has exited and its output has been passed on. */
  exited: Promise<{ exitCode: number; stderr: string }>;
}

/** Starts a program with the channel as its standard input and output, and kills its group if the channel closes. */
export async function start({ argv, cwd, env }: Program, channel: Channel, pipes = 3): Promise<Started> {
  const [command, ...args] = argv;
  const child = spawn(command, args, { cwd, env, detached: true, stdio: Array<'pipe'>(pipes).fill('pipe') });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, 'error'))[0];
  sessions.add(pid);
  for (const pipe of child.stdio) pipe?.on('error', () => {});
  channel.pipe(child.stdin);
  child.stdout.pipe(channel, { end: false });
  void channel.result.then(() => {
    if (child.exitCode === null && child.signalCode === null) signalGroup(pid, 'SIGKILL');
    for (const pipe of child.stdio) pipe?.destroy();
  });
  return { child, pid, exited: exitOf(child, pid, channel) };
}

async function exitOf(child: ChildProcessWithoutNullStreams, pid: number, channel: Channel): Started['exited'] {
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  const closed = once(child, 'close');
  await once(child, 'exit');
  // What is left is at most a pipe's worth, so it need not wait for the host to catch up.
  child.stdout.unpipe(channel);
  const forward = (chunk: Buffer) => channel.write(chunk);
  child.stdout.on('data', forward).resume();
  await Promise.race([closed, sleep(DRAIN_MS)]);
  child.stdout.off('data', forward);
  forgetIfEmpty(pid);
  const exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
  return { exitCode, stderr };
}

export async function exec(program: Program, channel: Channel): Started['exited'] {
  const { exited } = await start(program, channel);
  return exited;
}
