// What a supervisor and Prometheus ask for. These are outside /v1, where such tools expect them.
import { timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';
import { sha256 } from '../../host/hash.js';
import type { App, Env } from '../http/app.js';
import { type Doorman, tokenIn } from '../http/guard.js';
import type { Service } from '../service/service.js';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];

export function addOperations(app: App, service: Service, doorman: Doorman): void {
  const { monitor, options } = service;
  app.get('/ready', async (c) => {
    await monitor.checkReady();
    return c.json({ status: 'ready' });
  });
  app.get('/metrics', async (c) => {
    const { incoming } = c.env;
    if (!isSame(tokenIn(incoming), options.metricsToken))
      await service.admit(await doorman.identify(incoming), 'manage');
    const { registry } = monitor.metrics;
    return c.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
}

export function noteRequests({ monitor }: Service): MiddlewareHandler<Env> {
  return async (c, next) => {
    const start = Date.now();
    await next();
    const method = METHODS.includes(c.req.method) ? c.req.method : '_OTHER';
    const user: string | undefined = c.get('caller')?.user.name;
    // A stranger does not get to choose what is sampled.
    const traceparent = user && c.req.header('traceparent');
    const { status } = c.res;
    monitor.note({ type: 'request', method, route: routeOf(c), status, user, traceparent, start, end: Date.now() });
  };
}

function routeOf(c: Context<Env>): string {
  return matchedRoutes(c).find(({ method }) => method !== 'ALL')?.path ?? 'other';
}

function isSame(shown: string | undefined, token: string | undefined): boolean {
  return Boolean(shown && token && timingSafeEqual(Buffer.from(sha256(shown)), Buffer.from(sha256(token))));
}
