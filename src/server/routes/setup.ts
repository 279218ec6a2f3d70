// Signing in, the projects, and what the server stores.
import * as z from 'zod';
import { Path } from '../../api/conversations.js';
import * as Api from '../../api/setup.js';
import { type Call, type Route, route } from '../http/route.js';
import { serverInfo } from '../service/info.js';
import { storeMcpServer, storeSecret, storeSkill } from '../service/settings/stored.js';
import type { Vault } from '../service/settings/vault.js';
import { clone } from '../service/workspace/clone.js';
import type { Desk } from '../team/desks.js';

const Made = z.object({ path: z.string() });
// An admin stores for the whole installation, and a member for themselves.
const storing = { method: 'put', needs: 'steer', gives: Api.Stored, audit: true } as const;

function deskOf({ service, caller }: Call): Promise<Desk> {
  return service.desks.of(caller.user.name);
}

function removal(store: (vault: Vault, name: string) => Promise<Api.Stored>, name: string, path: string): Route {
  return route({ ...storing, method: 'delete', name, path, summary: 'Removes it' }, async (call) =>
    store((await deskOf(call)).vault, call.params.name ?? ''),
  );
}

export const SETUP_ROUTES = [
  route(
    {
      method: 'post',
      needs: 'sign-in',
      name: 'signIn',
      path: '/session',
      summary: "Trades a link's code, sent as the bearer token, for a token",
      gives: Api.Session,
      status: 201,
    },
    ({ service, caller }) => service.access.signIn(caller),
  ),
  route(
    { method: 'delete', needs: 'read', name: 'signOut', path: '/session', summary: 'Ends such a token' },
    ({ service, caller }) => service.access.signOut(caller),
  ),
  route(
    {
      method: 'post',
      needs: 'read',
      name: 'makeSignInLink',
      path: '/sign-in-links',
      summary: 'A link that works once',
      gives: Api.SignInLink,
      status: 201,
    },
    ({ service, caller, origin, frontOrigin }) =>
      service.access.signInLink(service.options.publicUrl ?? frontOrigin ?? origin, caller),
  ),
  route(
    {
      method: 'get',
      needs: 'read',
      name: 'getServer',
      path: '/server',
      summary: 'What this server offers',
      gives: Api.ServerInfo,
    },
    ({ service, caller }) => serverInfo(service, caller),
  ),
  route(
    {
      method: 'get',
      needs: 'read',
      name: 'listFolders',
      path: '/projects',
      summary: 'The folders in one folder of the projects',
      query: z.object({ path: Path.optional() }),
      gives: Api.Folders,
    },
    async (call) => (await deskOf(call)).projects.list(call.query.path),
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'makeFolder',
      path: '/projects',
      summary: 'Makes an empty folder',
      body: z.strictObject({ path: Path }),
      gives: Made,
      status: 201,
    },
    async (call) => ({ path: (await deskOf(call)).projects.makeFolder(call.body.path) }),
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'clone',
      path: '/projects/clone',
      summary: 'Clones a repository',
      body: Api.Clone,
      gives: Made,
      status: 201,
    },
    async (call) => {
      const { projects, assembly } = await deskOf(call);
      return { path: await clone(call.body, projects, assembly, call.signal) };
    },
  ),
  route(
    {
      method: 'post',
      needs: 'steer',
      name: 'testModel',
      path: '/models/test',
      summary: 'Sends a model one short request',
      body: Api.ModelTest,
      gives: Api.TestResult,
    },
    async (call) => {
      await call.service.quotas.checkSpending(call.caller.user);
      const { quotas } = call.service;
      return (await deskOf(call)).models.test(call.body, call.signal, (reply) =>
        quotas.usage.addCharge(call.caller.user.name, reply),
      );
    },
  ),
  route(
    {
      method: 'get',
      needs: 'read',
      gives: Api.Stored,
      name: 'getSettings',
      path: '/settings',
      summary: 'All that is stored, but no key or secret',
    },
    async (call) => (await deskOf(call)).vault.shown,
  ),
  route(
    {
      ...storing,
      name: 'setDefaults',
      path: '/settings/defaults',
      summary: 'Replaces the defaults of new conversations',
      body: Api.Flags,
      audit: 'body',
    },
    ({ service, caller, body }) => service.setDefaults(caller, body),
  ),
  route(
    {
      ...storing,
      name: 'setKey',
      path: '/settings/keys',
      summary: 'Stores the key for one provider at one address',
      body: Api.NewKey,
    },
    async (call) => (await deskOf(call)).models.setKey(call.body),
  ),
  route(
    {
      ...storing,
      method: 'delete',
      name: 'deleteKey',
      path: '/settings/keys',
      summary: 'Removes it',
      query: Api.Account,
    },
    async (call) => (await deskOf(call)).models.deleteKey(call.query),
  ),
  route(
    {
      ...storing,
      name: 'setSecret',
      path: '/settings/secrets/:name',
      summary: 'Stores a secret',
      body: z.strictObject({ value: z.string().max(16_384) }),
    },
    async (call) => storeSecret((await deskOf(call)).vault, call.params.name ?? '', call.body.value),
  ),
  removal(storeSecret, 'deleteSecret', '/settings/secrets/:name'),
  route(
    {
      ...storing,
      name: 'setMcpServer',
      path: '/settings/mcp-servers/:name',
      summary: 'Stores an MCP server',
      body: Api.McpServer,
    },
    async (call) => storeMcpServer((await deskOf(call)).vault, call.params.name ?? '', call.body),
  ),
  removal(storeMcpServer, 'deleteMcpServer', '/settings/mcp-servers/:name'),
  route(
    { ...storing, name: 'setSkill', path: '/settings/skills/:name', summary: 'Stores a skill', body: Api.Skill },
    async (call) => storeSkill((await deskOf(call)).vault, call.params.name ?? '', call.body),
  ),
  removal(storeSkill, 'deleteSkill', '/settings/skills/:name'),
  route(
    {
      method: 'post',
      needs: 'manage',
      name: 'gc',
      audit: 'body',
      path: '/gc',
      summary: 'Frees the space of idle sandboxes',
      body: z.strictObject({ idleSeconds: z.number().min(0).optional(), dryRun: z.boolean().optional() }),
      gives: z.object({ reclaimed: z.array(Api.Reclaimed) }),
    },
    async ({ service, body }) => ({ reclaimed: await service.home.gc(body) }),
  ),
];
