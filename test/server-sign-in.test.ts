// Sign-in through a scripted OIDC provider. Real providers, SAML and the browser are in integration/sign-in.test.ts.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../src/client/index.js';
import { readSignInSettings } from '../src/server/sign-in/settings.js';
import { CLIENT_SECRET, scriptedOidcProvider } from './support/identity/oidc.js';
import { GROUPS, PUBLIC_URL, visitor } from './support/identity/visitor.js';
import { serverInProcess } from './support/server.js';

const ADA = { email: 'ada@example.com', groups: ['dev'] };

/** Two servers on one store. */
async function installation(more = {}) {
  const provider = await scriptedOidcProvider();
  const options = { publicUrl: PUBLIC_URL, env: { ...provider.env, ...GROUPS, ...more } };
  const one = await serverInProcess(options);
  const servers = [one, await serverInProcess({ ...options, box: one.box })];
  const { team } = one.client;
  return {
    ...{ provider, one, team },
    browser: () => visitor('oidc', servers),
    signIn: (claims, how) => visitor('oidc', servers).signIn((url) => provider.answer(url, claims, how)),
    refusals: async () => (await team.audit({ action: 'refuseSignIn' })).entries.map(({ detail }) => detail).reverse(),
  };
}

test('groups give the role at each sign-in, and whoever has left them all loses their sessions and tokens', async () => {
  const { one, signIn, refusals } = await installation();
  const roleWith = async (groups) => (await (await signIn({ ...ADA, groups })).me()).role;
  expect(await roleWith(['qa', 'ops'])).toBe('admin');
  expect(await roleWith('cn=sales,dc=example')).toBe('viewer');
  const ada = await signIn({ ...ADA, email: 'Ada@Example.com', sub: ADA.email });
  expect(await ada.me()).toMatchObject({ name: ADA.email, role: 'member' });
  const script = new Client({ url: one.url, token: (await ada.makeToken()).token }).team;

  await expect(signIn({ ...ADA, sub: 'a namesake', groups: [] })).rejects.toThrow('is in no group');
  expect((await script.me()).name).toBe(ADA.email);
  await expect(roleWith(['OPS', '*'])).rejects.toThrow('ada@example.com is in no group that may use this Glovebox');
  for (const team of [ada, script]) await expect(team.me()).rejects.toMatchObject({ code: 'unauthorized' });
  expect((await refusals())[1]).toContain('{"name":"ada@example.com","groups":["OPS","*"]}');
});

test('an ID token that is not right in every part is refused, and audited', async () => {
  const { signIn, team, refusals } = await installation();
  const now = Math.floor(Date.now() / 1000);
  const cases = [
    [{ iat: now - 900, exp: now - 300 }, {}, '"exp"'],
    [{ nbf: now + 3600 }, {}, '"nbf"'],
    [{}, { key: 'other' }, 'signature verification failed'],
    [{}, { key: 'none' }, '"alg"'],
    [{ aud: 'another-client' }, {}, '"aud"'],
    [{ iss: 'http://127.0.0.1/another' }, {}, '"iss"'],
    [{ nonce: 'of an earlier sign-in' }, {}, '"nonce"'],
    [{ nonce: undefined }, {}, '"nonce"'],
    [{ email_verified: false }, {}, 'has not verified'],
    [{ email: undefined, sub: '1' }, {}, 'no claim "email"'],
  ];
  for (const [claims, how, reason] of cases) await expect(signIn({ ...ADA, ...claims }, how)).rejects.toThrow(reason);
  expect(await refusals()).toEqual(cases.map(([, , reason]) => expect.stringContaining(reason)));
  expect(await team.users()).toEqual([]);
});

test('an answer works once, in time, and only in the browser that asked for it', async () => {
  const { provider, browser, one, refusals } = await installation();
  const [mine, other] = [browser(), browser()];
  const answer = async (path) => provider.answer(await mine.start(path), ADA);

  const first = await answer('/c/0123abcd');
  const pages = await Promise.all([mine.bring(first), mine.bring(first)]);
  const page = pages.find((each) => each.startsWith(`${PUBLIC_URL}/c/0123abcd#ticket=`));
  expect(pages).toContain(`${PUBLIC_URL}/#ticket=none`);
  await mine.finish(page);
  await expect(mine.finish(page)).rejects.toThrow('has been used');

  await expect(other.finish(await other.bring(await answer()))).rejects.toThrow('began in another browser');
  const { code } = await answer();
  await expect(other.signIn((url) => ({ ...provider.answer(url, ADA), code }))).rejects.toThrow('invalid_grant');
  const denied = (url) => ({ state: provider.answer(url, ADA).state, error: 'access_denied' });
  await expect(mine.signIn(denied)).rejects.toThrow('access_denied');
  for (const path of ['//other.localhost', '@other.localhost', '/v1/me']) {
    expect((await mine.bring(await answer(path))).split('#')[0]).toBe(`${PUBLIC_URL}/`);
  }
  expect(await refusals()).toHaveLength(4);

  const late = await answer();
  await answer();
  vi.setSystemTime(Date.now() + 16 * 60_000);
  onTestFinished(() => void vi.useRealTimers());
  await expect(mine.finish(await mine.bring(late))).rejects.toThrow('too old');
  await mine.start();
  expect(await one.service.home.store.records.list('sign-in-question', { limit: 10 })).toHaveLength(1);
});

test("an identity gets nobody else's name, unless an admin links it", async () => {
  const { signIn, team, refusals } = await installation();
  await team.addUser({ name: ADA.email, role: 'admin' });
  await expect(signIn(ADA)).rejects.toThrow('belongs to another account');
  await expect(signIn({ ...ADA, email: 'Operator' })).rejects.toThrow("the server's own token");
  await team.linkUser(ADA.email);
  expect((await (await signIn(ADA)).me()).role).toBe('member');
  await expect(signIn({ ...ADA, sub: 'a namesake' })).rejects.toThrow('belongs to another account');
  await team.removeUser(ADA.email);
  await expect(signIn(ADA)).rejects.toThrow('was removed');
  await team.addUser({ name: ADA.email });
  await signIn(ADA);
  expect(await refusals()).toHaveLength(4);
});

test('other claims can be chosen, and a client secret that the provider repeats is not shown', async () => {
  const chosen = { GLOVEBOX_OIDC_NAME_CLAIM: 'login', GLOVEBOX_OIDC_GROUPS_CLAIM: 'realm.roles' };
  const ada = await (await installation(chosen)).signIn({ ...ADA, login: 'ada', realm: { roles: ['ops'] } });
  expect(await ada.me()).toMatchObject({ name: 'ada', role: 'admin' });

  const { signIn, refusals, one } = await installation({ GLOVEBOX_OIDC_CLIENT_SECRET: `old-${CLIENT_SECRET}` });
  const { message } = await signIn(ADA).catch((error) => error);
  expect(message).toContain('invalid_client: glovebox:');
  expect(JSON.stringify([message, await refusals(), one.reports, one.service.options.env])).not.toContain(
    CLIENT_SECRET,
  );
});

test("the open routes take no other Origin but at SAML's callback, and do nothing without a provider", async () => {
  const { url, app } = await serverInProcess();
  const routes = app.routes.filter(({ path }) => path.startsWith('/auth/'));
  expect(routes).toHaveLength(6);
  for (const { method, path } of routes) {
    const status = async (headers) =>
      (await fetch(url + path.replace(':provider', 'oidc'), { method, headers })).status;
    expect(await status({}), path).toBe(path === '/auth/providers' ? 200 : 404);
    expect(await status({ origin: 'http://other.example' }), path).toBe(path === '/auth/saml/callback' ? 404 : 403);
  }
  expect(await (await fetch(`${url}/auth/providers`)).json()).toEqual({ providers: [] });
});

test('a wrong variable is told at the start', async () => {
  const oidc = { ...GROUPS, GLOVEBOX_OIDC_ISSUER: 'https://id.example.com', GLOVEBOX_OIDC_CLIENT_ID: 'glovebox' };
  const read = (env) => readSignInSettings({ env: { ...oidc, ...env }, publicUrl: PUBLIC_URL });
  const saml = { GLOVEBOX_SAML_URL: 'https://id.example.com/sso', GLOVEBOX_SAML_ISSUER: 'id' };
  for (const [env, message] of [
    [{ GLOVEBOX_OIDC_ISSUER: 'http://id.example.com' }, 'takes an https address'],
    [{ GLOVEBOX_OIDC_CLIENT_ID: ' ' }, 'GLOVEBOX_OIDC_CLIENT_ID is needed'],
    [{ GLOVEBOX_OIDC_SECRET: 'x' }, 'There is no variable GLOVEBOX_OIDC_SECRET'],
    [{ GLOVEBOX_ADMIN_GROUPS: '[ops' }, 'or a JSON list'],
    [Object.fromEntries(Object.keys(GROUPS).map((name) => [name, ''])), 'Nobody could sign in'],
    [{ ...saml, GLOVEBOX_SAML_CERTIFICATE: 'MIIabc' }, 'holds no certificate'],
    [{ ...saml, GLOVEBOX_SAML_CERTIFICATE: 'no-such.pem' }, 'does not exist'],
  ]) {
    await expect(read(env)).rejects.toThrow(message);
  }
  await expect(readSignInSettings({ env: oidc })).rejects.toThrow('--public-url');
});
