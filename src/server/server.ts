// Starts and stops a server. This is the entry of a bundle of its own, which only `glovebox serve` loads.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { codeOf, GloveboxError, messageOf, UsageError } from '../host/errors.js';
import { ApiError } from './errors.js';
import { type App, createApp } from './http/app.js';
import { addAuth } from './http/auth.js';
import { frontEnd } from './http/front-end.js';
import { Doorman } from './http/guard.js';
import { addHooks } from './http/hooks.js';
import type { Site } from './http/relay.js';
import { failureOf } from './http/responses.js';
import { refuse, socketsOf, type Upgrade } from './http/sockets.js';
import { schemeOf, webServer } from './http/tls.js';
import { addOpenHands } from './openhands/openhands.js';
import { addOperations } from './operations/routes.js';
import { planUpkeep } from './operations/upkeep.js';
import type { ServerOptions } from './options.js';
import { isForPreview } from './previews/origins.js';
import { replicaAddress } from './replicas/address.js';
import { forwarding } from './replicas/forwarding.js';
import { ROUTES, SOCKETS } from './routes/routes.js';
import { Service } from './service/service.js';
import { readSignInSettings } from './sign-in/settings.js';
import { SignIn } from './sign-in/sign-in.js';

/** For a caller in another bundle, which has classes of its own. */
export { GloveboxError, UsageError };

const MAX_CONNECTIONS = 5000;
const MAX_UPLOAD_MS = 30 * 60_000;
/** Room for two of the longest paths in a query, with every byte escaped. */
const MAX_HEAD_BYTES = 128 * 1024;
/** Longer than a reverse proxy keeps its own, so that it never sends on a connection that is being closed. */
const KEEP_ALIVE_MS = 75_000;

export interface Server {
  url: string;
  /** A front end has none. */
  service?: Service;
  app: App;
  /** Interrupts the runs, which the next start carries on. */
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<Server> {
  if (options.backend) return listen(options, frontEnd(options, options.backend));
  const signIn = await readSignInSettings(options);
  const service = await Service.open(options);
  try {
    const startUpkeep = planUpkeep(service);
    const doorman = new Doorman(service.access);
    const app = createApp(service, doorman, ROUTES);
    addHooks(app, service);
    addAuth(app, signIn && (await SignIn.open(service, signIn)));
    addOperations(app, service, doorman);
    const openHands = addOpenHands(app, service, doorman, socketsOf(service, doorman, SOCKETS));
    const { upgrade, conversationOf } = openHands;
    const around = (site: Site) => (service.home.store.shared ? forwarding(site, { service, conversationOf }) : site);
    const server = await listen(options, { app, upgrade, previews: service.previews.site }, around);
    await service.join(replicaAddress(options, server.url)).catch(async (error: unknown) => {
      await server.close();
      throw error;
    });
    service.begin();
    service.automations.start(server.url);
    const upkeep = startUpkeep();
    const close = async () => {
      const upkeepEnded = upkeep.close();
      await service.replica?.drain();
      await server.close();
      await upkeepEnded;
      await openHands.close();
      await service.close();
    };
    return { ...server, service, close };
  } catch (error) {
    await service.close();
    throw error;
  }
}

async function listen(
  options: ServerOptions,
  { app, upgrade, previews }: { app: App; upgrade: Upgrade; previews: Site },
  around = (site: Site) => site,
): Promise<Server> {
  const { host, port } = options;
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const site = around({
    request: (request, response) => (isForPreview(request, options) ? previews.request : listener)(request, response),
    upgrade: (request, ...rest) => (isForPreview(request, options) ? previews.upgrade : upgrade)(request, ...rest),
  });
  const server = webServer(
    options,
    {
      keepAliveTimeout: KEEP_ALIVE_MS,
      maxHeaderSize: MAX_HEAD_BYTES,
      requestTimeout: MAX_UPLOAD_MS,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    },
    site.request,
  );
  const connections = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on('upgrade', site.upgrade);
  server.on('clientError', (error, connection) => {
    if (!codeOf(error)?.startsWith('HPE_') || !connection.writable) return connection.destroy();
    const tooLarge = new ApiError('too_large', 'The URL and headers are over the limit of 128 KB. Shorten them.');
    const malformed = new UsageError('That is not an HTTP request. For https, give --tls-cert or use a proxy.');
    return refuse(connection, failureOf(codeOf(error) === 'HPE_HEADER_OVERFLOW' ? tooLarge : malformed));
  });
  server.on('connection', (connection) => {
    connections.add(connection);
    connection.on('error', () => {}).once('close', () => connections.delete(connection));
  });
  // With Node's backlog of 511, a crowd of viewers makes the kernel drop other callers' connections.
  await once(server.listen(port, host, MAX_CONNECTIONS), 'listening').catch((error: unknown) => {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new GloveboxError(
      `Port ${port} of ${host} cannot be opened: ${cause}. Choose another with --port or --host.`,
    );
  });
  const address = server.address();
  const name = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host;
  return {
    url: `${schemeOf(options)}://${name.includes(':') ? `[${name}]` : name}:${typeof address === 'object' ? address?.port : port}`,
    app,
    async close() {
      const closed = once(server.close(), 'close');
      for (const connection of connections) connection.destroy();
      await closed;
    },
  };
}
