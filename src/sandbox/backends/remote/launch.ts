// Starts our program on the far machine. If that machine lacks the program, or a Node for it, they are sent first.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { machine as processorName } from 'node:os';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { GloveboxError } from '../../../host/errors.js';
import { packageFile } from '../../../host/folders.js';
import { findProgram } from '../../../host/programs.js';
import { prepareKit } from '../../kit/kit.js';
import { findRipgrep } from '../../mounts/ripgrep.js';
import { type Here, type Machine, type Session, unlessAborted, type Watch } from './machine.js';
import { READY } from './requests.js';

const PROGRAM_FILES = ['package.json', 'dist/far.cjs', 'dist/guest.cjs'];
const GOOD_NODES = 'v20.19.*|v20.[2-9][0-9].*|v2[1-9].*|v[3-9][0-9].*';
const UNUSED_DAYS = 30;
const MAX_GREETING_BYTES = 64 * 1024;
const GREETING = new RegExp(`\n(${READY}|glovebox-needs [ -~]{1,200})\n`);

/** `name` is that of the conversation's folder there: letters, digits and dashes. */
export async function launch(machine: Machine, name: string, watch: Watch & Here): Promise<Session> {
  const program = `program-${digest(PROGRAM_FILES.map((file) => readFileSync(packageFile(file))))}`;
  const kit = `kit-${digest([process.version, process.arch, process.execPath])}`;
  const sent = new Set<string>();
  for (;;) {
    watch.stage(`Connecting to ${machine.address}`);
    const session = machine.run(startScript(machine, program, kit, name));
    const greeting = await unlessAborted(session, watch.signal, greetingOn(session.stdout));
    if (greeting === READY) return session;
    session.stdin.end();
    session.stdout.resume();
    const { stderr } = await unlessAborted(session, watch.signal, session.ended);
    const [, need, system, processor] = greeting?.split(' ') ?? [];
    if (!need || sent.has(need)) throw new GloveboxError(machine.advise(stderr));
    sent.add(need);
    const isAlike = process.platform === 'linux' && system === 'Linux' && processor === processorName();
    if (need === 'program') {
      const ripgrep = isAlike && findRipgrep();
      const extra = ripgrep ? ['-C', dirname(ripgrep), 'rg'] : [];
      await send(machine, program, [packageFile(), ...PROGRAM_FILES, ...extra], 'Glovebox', watch);
    } else if (need === 'node' && isAlike) {
      const { folder } = await prepareKit({ ...watch, guestScript: packageFile('dist', 'guest.cjs') });
      await send(machine, kit, [folder, '.'], 'Node', watch);
    } else {
      throw new GloveboxError(
        `${machine.address} has no Node 20.19 or later, and this machine's cannot run on ${system} ${processor}. ` +
          'Install Node there, on the PATH of a shell that is not interactive.',
      );
    }
  }
}

function startScript({ root }: Machine, program: string, kit: string, name: string): string {
  const needs = (what: string) => `{ echo; echo glovebox-needs ${what} $(uname -sm); exit; }`;
  const far = `"$program/dist/far.cjs" "$root" ${name}`;
  return [
    `root="${root}"`,
    `program="$root/code/${program}/ready"`,
    `kit="$root/code/${kit}/ready"`,
    `[ -e "$program" ] || ${needs('program')}`,
    `touch -c "$program/.." "$kit/.." 2>/dev/null`,
    `case "$(node -v 2>/dev/null)" in ${GOOD_NODES}) exec node ${far};; esac`,
    `[ -e "$kit" ] || ${needs('node')}`,
    `[ -e "$kit/loader" ] && exec "$kit/loader" --library-path "$kit" "$kit/runtime" ${far} "$kit"`,
    `exec "$kit/runtime" ${far} "$kit"`,
  ].join('; ');
}

/** The link `ready` comes last, so a folder is whole or not found, also when several are sent at once. */
function receiveScript({ root }: Machine, id: string): string {
  return [
    'set -e',
    `root="${root}"`,
    `mkdir -p "$root/code/${id}"`,
    'chmod 700 "$root"',
    `cd "$root/code/${id}"`,
    'part=$(mktemp -d part-XXXXXX)',
    '(cd "$part" && tar -xof -) || { rm -rf "$part"; exit 1; }',
    'ln -sn "$part" ready 2>/dev/null || rm -rf "$part"',
    `find .. -mindepth 1 -maxdepth 1 -mtime +${UNUSED_DAYS} -exec rm -rf {} + || true`,
  ].join('; ');
}

async function send(machine: Machine, id: string, files: string[], what: string, watch: Watch & Here): Promise<void> {
  const tar = findProgram('tar', watch.hostEnv, watch.workspace);
  if (!tar) throw new GloveboxError('A sandbox on another machine needs tar, and none is on PATH. Install it.');
  watch.stage(`Sending ${what} to ${machine.address}`);
  const session = machine.run(receiveScript(machine, id));
  const packer = spawn(tar, ['-cf', '-', '-C', ...files], { cwd: '/', env: {}, stdio: ['ignore', 'pipe', 'ignore'] });
  const count = progressOf(watch);
  packer.on('error', () => session.kill());
  packer.stdout.on('data', (piece: Buffer) => count(piece.length)).pipe(session.stdin);
  session.stdout.resume();
  const { code, stderr } = await unlessAborted(session, watch.signal, session.ended).finally(() => packer.kill());
  if (code !== 0) throw new GloveboxError(machine.advise(stderr));
}

/** Counts bytes, and reports them every two seconds, which also keeps a slow start from timing out. */
export function progressOf({ progress }: Watch): (bytes: number) => void {
  let total = 0;
  let reportedAt = performance.now();
  return (bytes) => {
    total += bytes;
    if (performance.now() - reportedAt < 2000) return;
    reportedAt = performance.now();
    progress(`${(total / 1e6).toFixed(1)} MB copied`);
  };
}

/** The far program says nothing more until it is asked, so nothing is read past its line. */
function greetingOn(output: Readable): Promise<string | undefined> {
  return new Promise((resolve) => {
    let text = '';
    const onData = (piece: Buffer): void => {
      text = (text + piece.toString('latin1')).slice(-MAX_GREETING_BYTES);
      const greeting = GREETING.exec(text)?.[1];
      if (!greeting) return;
      output.off('data', onData);
      resolve(greeting);
    };
    output.on('data', onData).on('close', () => resolve(undefined));
  });
}

function digest(parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex').slice(0, 16);
}
