// Turns the table of routes into an app. The token is checked before a route is even looked for.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import { parseJson } from '../../events/json.js';
import { UsageError } from '../../host/errors.js';
import { onAbort } from '../../host/on-abort.js';
import { decodeText, withCommas } from '../../host/text.js';
import { ApiError } from '../errors.js';
import { noteRequests } from '../operations/routes.js';
import type { ServerOptions } from '../options.js';
import { frameSources } from '../previews/origins.js';
import type { Caller } from '../service/access.js';
import type { Service } from '../service/service.js';
import { consoleFiles } from './console-files.js';
import { checkSource, type Doorman, SAFETY_HEADERS } from './guard.js';
import { failureOf } from './responses.js';
import type { Route } from './route.js';
import { schemeOf } from './tls.js';

const MAX_JSON_BYTES = 2 ** 20;
/** These belong to the back end. Every other path is the console's. */
export const API_PATH = /^\/(v1|api|sockets|hooks|auth|health|alive|ready|metrics|server_info)(\/|\?|$)/;

/** A SAML provider's page posts to it, so it takes any Origin. What is posted must be signed. */
export const SAML_CALLBACK = '/auth/saml/callback';

/** In it a front end tells the back end where it was reached. */
export const FRONT_END_HEADER = 'glovebox-front-end';

export type Env = { Bindings: HttpBindings; Variables: { caller: Caller } };
export type App = Hono<Env>;

/** What a whole server and a front end have in common. */
export function baseApp(options: ServerOptions, service?: Service): App {
  const app = new Hono<Env>();
  const serveFile = options.hasConsole ? consoleFiles() : undefined;
  app.onError((error) => {
    const { body, ...rest } = failureOf(error, service);
    return new Response(body, rest);
  });
  app.notFound((c) => {
    if (serveFile && !API_PATH.test(c.req.path) && /^(GET|HEAD)$/.test(c.req.method)) {
      return serveFile(c.req.path, c.req.header('accept-encoding') ?? '');
    }
    throw new ApiError('not_found', 'There is no such route. /v1/openapi.json lists them.');
  });
  if (service) app.use(noteRequests(service));
  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(SAFETY_HEADERS)) c.env.outgoing.setHeader(name, value);
    const frames = `frame-src ${frameSources(c.env.incoming, options)}`;
    c.env.outgoing.setHeader('content-security-policy', `${SAFETY_HEADERS['content-security-policy']}; ${frames}`);
    if (API_PATH.test(c.req.path)) c.env.outgoing.setHeader('cache-control', 'no-store');
    const source = c.req.path === SAML_CALLBACK ? { headers: { host: c.env.incoming.headers.host } } : c.env.incoming;
    // A probe of health comes under whatever name the network has for this machine.
    if (c.req.path !== '/health' && c.req.path !== '/ready') checkSource(source, options);
    await next();
  });
  app.get('/health', (c) => c.json({ status: 'ok' }));
  return app;
}

export function createApp(service: Service, doorman: Doorman, routes: readonly Route[]): App {
  const app = baseApp(service.options, service);
  const { allowedOrigins } = service.options;
  if (allowedOrigins.length > 0) app.use('/v1/*', cors({ origin: allowedOrigins, maxAge: 600 }));
  app.use('/v1/*', async (c, next) => {
    c.set('caller', await doorman.identify(c.env.incoming));
    await next();
  });
  for (const route of routes) app.on(route.method, `/v1${route.path}`, (c) => answer(c, route, service));
  for (const path of new Set(routes.map((route) => route.path))) {
    const allow = routes.flatMap((route) => (route.path === path ? [route.method.toUpperCase()] : [])).join(', ');
    app.all(`/v1${path}`, (c) => {
      c.env.outgoing.setHeader('allow', allow);
      throw new ApiError('method_not_allowed', `This route takes ${allow}.`);
    });
  }
  return app;
}

async function answer(c: Context<Env>, route: Route, service: Service): Promise<Response> {
  const { incoming, outgoing } = c.env;
  const caller = c.get('caller');
  const params: Record<string, string> = c.req.param();
  const id = await service.admit(caller, route.needs, params.id);
  const left = new AbortController();
  const leave = () => left.abort();
  onAbort(caller.signedOut, leave, left.signal);
  outgoing.once('close', leave);
  if (outgoing.destroyed || caller.signedOut.aborted) leave();
  const body = route.body ? await readJson(incoming, route.maxBytes ?? MAX_JSON_BYTES) : {};
  const result = await route.handle({
    service,
    caller,
    id,
    params,
    signal: left.signal,
    query: c.req.query(),
    body,
    upload: bodyOf(incoming, route.upload ?? 0),
    origin: service.options.publicUrl ?? `${schemeOf(service.options)}://${incoming.headers.host}`,
    pageOrigin: incoming.headers.origin,
    frontOrigin: originIn(c.req.header(FRONT_END_HEADER)),
  });
  if (route.audit) {
    const target = [...Object.values({ ...params, ...(id && { id }) }), c.req.query('path') ?? []].flat().join(' ');
    const detail = route.audit === 'body' ? service.redact(JSON.stringify(body)) : undefined;
    await service.access.audit.write({ user: caller.user.name, action: route.name, target, detail });
  }
  // A right that was taken away ends its streams now, and not at the next sweep.
  if (route.audit) await service.access.endLapsed();
  if (result instanceof Response) {
    // Nobody will read it, and whatever feeds it must end.
    if (incoming.method === 'HEAD' || outgoing.destroyed) await result.body?.cancel();
    return result;
  }
  if (!route.gives) return new Response(null, { status: 204 });
  const headers = { 'content-type': 'application/json' };
  return new Response(JSON.stringify(result), { status: route.status ?? 200, headers });
}

function originIn(text = ''): string | undefined {
  return /^https?:/.test(text) && URL.canParse(text) ? new URL(text).origin : undefined;
}

export async function* bodyOf(request: IncomingMessage, maxBytes: number): AsyncGenerator<Buffer> {
  const refusal = () =>
    new ApiError('too_large', `The body is over this route's limit of ${withCommas(maxBytes)} bytes.`);
  if (Number(request.headers['content-length']) > maxBytes) throw refusal();
  let size = 0;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) break;
      yield chunk;
    }
  } catch {
    throw new UsageError('The body was cut short. Send it again.');
  }
  if (size > maxBytes) throw refusal();
}

export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  for await (const chunk of bodyOf(request, maxBytes)) chunks.push(chunk);
  const text = decodeText(Buffer.concat(chunks));
  return text.trim() === '' ? {} : parseJson(text);
}
