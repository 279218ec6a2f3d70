// The guest runs inside the sandbox and offers processes, files and TCP over its standard input and output.
// It holds no key and no policy, and the host trusts nothing that it says.
import type { Channel } from '../protocol/channel.js';
import { Multiplexer } from '../protocol/multiplexer.js';
import type { Answer, Request } from '../protocol/requests.js';
import { connectInside, connectToSocket, listenForEgress } from './egress.js';
import { list, read, remove, removeDrafts, stat, write } from './files.js';
import { listening } from './listening.js';
import { endAllProcesses, exec } from './processes.js';
import { runtimeCommand } from './runtime.js';
import { terminal } from './terminal.js';
import { tunnel, tunnelCommand } from './tunnel.js';

const CHECK_EVERY_MS = 10_000;
/** Counted in checks, not by the clock, so that a laptop's sleep does not look like a dead host. */
const MAX_SILENT_CHECKS = 6;

function serveHost(): void {
  // An agent stops its dev server with `pkill node`. Under this name the guest survives that.
  process.title = 'glovebox-guest';

  let silentChecks = 0;
  const host: Multiplexer = new Multiplexer({
    side: 'guest',
    incoming: process.stdin,
    outgoing: process.stdout,
    accept(request, channel) {
      silentChecks = 0;
      // The host is the trusted side, and it was built from the same types.
      void answer(request as Request, channel, host).then((result) => channel.conclude(result));
    },
  });
  setInterval(() => {
    silentChecks += 1;
    if (silentChecks > MAX_SILENT_CHECKS) host.close('no heartbeat');
  }, CHECK_EVERY_MS);

  process.on('exit', endAllProcesses);
  process.on('SIGTERM', () => process.exit());
  void host.closed.then(() => process.exit());
}

async function answer(request: Request, channel: Channel, host: Multiplexer): Promise<Answer> {
  try {
    return { value: (await serve(request, channel, host)) ?? null };
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : 'EFAILED';
    return { error: { code, message: error instanceof Error ? error.message : String(error) } };
  }
}

async function serve(request: Request, channel: Channel, host: Multiplexer): Promise<unknown> {
  switch (request.op) {
    case 'ping':
      return null;
    case 'listen_for_egress':
      return listenForEgress(request, host);
    case 'connect':
      return connectInside(request, channel);
    case 'connect_socket':
      return connectToSocket(request, channel);
    case 'listening':
      return listening(request);
    case 'tunnel_command':
      return tunnelCommand(request);
    case 'runtime_command':
      return runtimeCommand();
    case 'exec':
      return exec(request, channel);
    case 'terminal':
      return terminal(request, channel);
    case 'stat':
      return stat(request);
    case 'read':
      return read(request, channel);
    case 'write':
      return write(request, channel);
    case 'list':
      return list(request);
    case 'remove':
      return remove(request);
    case 'remove_drafts':
      return removeDrafts(request);
  }
}

if (process.argv[2] === 'tunnel') void tunnel(process.argv.slice(3));
else serveHost();
