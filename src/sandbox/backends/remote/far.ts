// Our program on the far machine: `far.cjs ROOT NAME [KIT]`. It stays outside the sandbox, which it starts with an
// ordinary back end, and keeps the far copy of the workspace. It ends the sandbox when the host is gone or silent.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { packageFile } from '../../../host/folders.js';
import type { Channel } from '../../../protocol/channel.js';
import { Multiplexer } from '../../../protocol/multiplexer.js';
import type { Attachment } from '../../backend.js';
import type { Mount } from '../../mounts/mounts.js';
import { removePrivateFolder } from '../../mounts/private-folder.js';
import { useRipgrep } from '../../mounts/ripgrep.js';
import { readSmallFile } from '../../small-file.js';
import { backendFor } from '../backends.js';
import { furnish } from '../kubernetes/furnish.js';
import type { Entries } from './entries.js';
import { useMounts } from './far-mounts.js';
import { type FarRequest, MAX_SILENT_BEATS, PING_EVERY_MS, pour, READY } from './requests.js';
import { Tree } from './tree.js';

type RequestOf<Op> = Extract<FarRequest, { op: Op }>;

const [givenRoot = '', name = '', givenKit] = process.argv.slice(2);
const root = realpathSync(givenRoot);
const folder = join(root, 'workspaces', name);
const copy = join(folder, 'copy');
const hostEnv = { ...process.env, GLOVEBOX_HOME: join(root, 'state') };
const privateFolder = join(hostEnv.GLOVEBOX_HOME, 'sandboxes', name);
const tree = new Tree(copy, join(folder, 'known.json'));
const ending = new AbortController();

let attaching: Promise<Attachment> | undefined;
let stream: Channel | undefined;
let hasGuestSpoken = false;
let reported: Entries = new Map();
let silentBeats = 0;

useRipgrep(packageFile('rg'));
process.stdout.write(`\n${READY}\n`);
const host = new Multiplexer({
  side: 'guest',
  incoming: process.stdin.on('data', () => {
    silentBeats = 0;
  }),
  outgoing: process.stdout,
  accept(request, channel) {
    // The host is the trusted side, and it was built from the same types.
    void serve(request as FarRequest, channel).then(
      (value) => channel.conclude({ value: value ?? null }),
      (error: unknown) => channel.conclude({ error: messageOf(error).slice(0, 4000) }),
    );
  },
});

async function serve(request: FarRequest, channel: Channel): Promise<unknown> {
  switch (request.op) {
    case 'ping':
      return null;
    case 'open':
      return open();
    case 'scan':
      return scan(channel);
    case 'read':
      return pour(tree.read(request.path, request.size), channel);
    case 'put':
      return tree.put(request.change, channel.iterator({ destroyOnReturn: false }));
    case 'attach':
      return attach(request, channel);
    case 'furnish':
      if (givenKit) throw new GloveboxError('The helper image needs Node 20.19 or later. Name another.');
      return furnish({ folder, tree, hostEnv }, request.workspace, request.mounts.map(fromCopy));
    case 'stream':
      return carry(channel);
    case 'counters':
      return counters(channel);
    case 'stop':
      return stop();
    case 'destroy':
      return destroy(request);
  }
}

function open(): string {
  const epoch = join(folder, 'epoch');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!existsSync(copy) || !existsSync(epoch)) writeFileSync(epoch, randomUUID());
  mkdirSync(copy, { recursive: true });
  // One whose link dropped unseen may still be running. It makes way when it sees this.
  const [ownerFile, owner] = [join(folder, 'owner'), randomUUID()];
  writeFileSync(ownerFile, owner);
  setInterval(() => readSmallFile(ownerFile) !== owner && host.close('it was replaced'), 500);
  return readFileSync(epoch, 'utf8');
}

async function scan(channel: Channel): Promise<void> {
  const entries = await tree.scan();
  const changed = [...entries].filter(([path, entry]) => reported.get(path) !== entry);
  const gone = [...reported.keys()].flatMap((path) => (entries.has(path) ? [] : [[path, null]]));
  reported = entries;
  channel.write(JSON.stringify([...gone, ...changed]));
}

async function attach({ settings, mounts }: RequestOf<'attach'>, channel: Channel): Promise<unknown> {
  if (givenKit && settings.image)
    throw new GloveboxError('An image there needs Node 20.19 or later there. Install it.');
  useMounts([...mounts.map(fromCopy), ...(givenKit ? runGuestFromKit(realpathSync(givenKit)) : [])]);
  const backend = await backendFor(settings, hostEnv);
  attaching = backend.attach({
    settings,
    privateFolder,
    hostEnv,
    workspace: copy,
    mode: 'mount',
    signal: ending.signal,
    guestScript: packageFile('dist', 'guest.cjs'),
    stage: (text) => channel.note({ stage: text }),
    progress: (line) => channel.note({ progress: line }),
    warn: (text) => (stream ?? channel).note({ warning: text }),
  });
  const { handle, env, warnings, notices = [], limits, hasRipgrep } = await attaching;
  return { handle: `${backend.name} ${handle}`, env, warnings, notices, limits, hasRipgrep };
}

function fromCopy(mount: Mount): Mount {
  if (!('source' in mount)) return mount;
  const source = join(copy, mount.source ?? '');
  // A back end would follow a link that an earlier agent left.
  if (realpathSync(source) !== source) throw new GloveboxError(`A link leads to ${source}. Remove it there.`);
  return { ...mount, source };
}

/** The back end starts the guest with our own Node, and the kit's needs its loader. */
function runGuestFromKit(kit: string): Mount[] {
  const inside = '/run/glovebox/kit';
  const loader = existsSync(join(kit, 'loader')) ? `${inside}/loader --library-path ${inside}` : '';
  process.execPath = join(folder, 'runtime');
  writeFileSync(process.execPath, `#!/bin/sh\nexec ${loader} ${inside}/runtime "$@"\n`, { mode: 0o755 });
  return [{ kind: 'read-only', path: inside, source: kit }];
}

async function carry(channel: Channel): Promise<void> {
  const attachment = await attaching;
  if (!attachment) return;
  stream = channel;
  channel.pipe(attachment.input).on('error', () => {});
  attachment.output.pipe(channel, { end: false });
  attachment.output.once('data', () => {
    hasGuestSpoken = true;
  });
  if (attachment.output.destroyed) return;
  await new Promise((resolve) => attachment.output.on('end', resolve).on('close', resolve).on('error', resolve));
}

async function counters(channel: Channel): Promise<unknown> {
  const waiting = new Map<unknown, (text: string) => void>();
  channel.onNote = (note) => Array.isArray(note) && waiting.get(note[0])?.(note[1]);
  const readInside = (path: string) =>
    new Promise<string>((resolve) => {
      waiting.set(path, resolve);
      channel.note(path);
    });
  return (await attaching)?.limits?.counters(readInside);
}

async function stop(): Promise<string> {
  ending.abort();
  const attachment = await attaching?.catch(() => undefined);
  attachment?.input.destroy();
  attachment?.output.destroy();
  await attachment?.stop();
  return attachment && !hasGuestSpoken ? attachment.explainFailure() : '';
}

async function destroy({ settings }: RequestOf<'destroy'>): Promise<void> {
  // Where no back end can be found, none has kept anything.
  const backend = await backendFor(settings, hostEnv).catch(() => undefined);
  await backend?.destroy?.({ settings, privateFolder, hostEnv });
  await removePrivateFolder(privateFolder);
  await removePrivateFolder(folder);
}

setInterval(() => {
  silentBeats += 1;
  if (silentBeats > MAX_SILENT_BEATS) host.close('no heartbeat');
}, PING_EVERY_MS);
for (const signal of ['SIGHUP', 'SIGTERM']) process.on(signal, () => host.close(signal));
void host.closed.then(stop).finally(() => process.exit());
