// Loaded into the server by `--plant`. Each new conversation then leaks one of everything, so every check must fail.
import { execFile, spawn } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { get, IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const image = new URL(import.meta.url).searchParams.get('image');
const state = process.env.GLOVEBOX_HOME ?? '';
/** @type {unknown[]} */
const kept = [];

subscribe('http.server.request.start', (message) => {
  const { request } = Object(message);
  if (!(request instanceof IncomingMessage) || `${request.method} ${request.url}` !== 'POST /v1/conversations') return;
  const name = `glovebox-0-${process.pid}-planted${kept.length}`;
  kept.push([new Array(20_000).fill(0.5), Buffer.alloc(4 * 2 ** 20, 1)]);
  spawn('sleep', ['3600'], { stdio: 'ignore' }).unref();
  const headers = { authorization: request.headers.authorization };
  get(`http://${request.headers.host}/v1/stream`, { headers }, (stream) => stream.resume()).on('error', () => {});
  openSync('/dev/null', 'r');
  writeFileSync(join(tmpdir(), name), '');
  writeFileSync(join(state, name), '');
  mkdirSync(join(ownCgroup(), name));
  if (image) execFile('docker', ['create', `--label=glovebox.state=${state}`, image, 'true']);
});

function ownCgroup() {
  const top = existsSync('/sys/fs/cgroup/pids') ? '/sys/fs/cgroup/pids' : '/sys/fs/cgroup';
  const line = top.endsWith('pids') ? /^\d+:pids:(.*)$/m : /^0::(.*)$/m;
  return join(top, line.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1] ?? '');
}
