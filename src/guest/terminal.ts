// Runs a program on a terminal. Node cannot make one, so `script` does, else Python, else the `script` that came
// in the kit. With none of them, it gets pipes.
import { accessSync, constants, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { Writable } from 'node:stream';
import type { Channel } from '../protocol/channel.js';
import { posixQuote } from '../protocol/quote.js';
import type { Program, TerminalNote } from '../protocol/requests.js';
import { allProcesses, forgetIfEmpty, type Started, sessions, signalGroup, signalSession, start } from './processes.js';
import { terminalWait } from './terminal-wait.js';

const PYTHON_TERMINAL = 'import pty, sys; pty.spawn(sys.argv[1:])';

function find(name: string, { env }: Program): string | undefined {
  const candidates = (env.PATH ?? '').split(':').filter(isAbsolute);
  return candidates.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function onTerminal(program: Program): Program | undefined {
  const shell = process.platform === 'linux' ? (find('bash', program) ?? find('sh', program)) : undefined;
  const words = program.argv.map(posixQuote);
  const byScript = (...script: Program['argv']): Program | undefined => {
    const argv: Program['argv'] = [...script, '-qefc', `exec ${words.join(' ')}`, '/dev/null'];
    return shell ? { ...program, argv, env: { ...program.env, SHELL: shell } } : undefined;
  };
  const script = shell && find('script', program);
  // BusyBox's `script` takes other options.
  if (script && basename(realpathSync(script)) !== 'busybox') return byScript(script);
  const python = find('python3', program);
  if (python) return { ...program, argv: [python, '-Ic', PYTHON_TERMINAL, ...program.argv] };
  const kit = dirname(process.argv[1] ?? '/');
  return isExecutable(`${kit}/script`) ? byScript(`${kit}/loader`, '--library-path', kit, `${kit}/script`) : undefined;
}

export async function terminal(program: Program, channel: Channel): Started['exited'] {
  const [name] = program.argv;
  if (!isAbsolute(name) && !find(name, program)) {
    throw Object.assign(new Error(`There is no ${name} on PATH.`), { code: 'ENOPROGRAM' });
  }
  const wrapped = onTerminal(program);
  const early: unknown[] = [];
  channel.onNote = (note) => early.push(note);
  const { child, pid, exited } = await start(wrapped ?? program, channel, 4);
  const control = child.stdio[3];

  // `script` and Python start the program in a further session, which exists by the time it prints.
  let session = pid;
  child.stdout.once('data', () => {
    if (wrapped) session = allProcesses().find((info) => info.parent === pid)?.pid ?? pid;
    sessions.add(session);
  });

  function signal({ signal, to }: Extract<TerminalNote, { type: 'signal' }>): void {
    const leader = allProcesses().find((info) => info.pid === session);
    if (to === 'all') signalSession(session, signal);
    else if (leader) signalGroup(wrapped ? leader.foreground : session, signal);
    // With no /proc to look in, let the terminal find the foreground.
    else child.stdin.write('\x03');
  }

  channel.onNote = (received) => {
    const note = received as TerminalNote;
    if (note.type === 'signal') signal(note);
    else if (note.type === 'probe') channel.note(terminalWait(session));
    else if (control instanceof Writable) control.write(note.text);
  };
  for (const note of early) channel.onNote(note);

  const result = await exited;
  forgetIfEmpty(session);
  return result;
}
