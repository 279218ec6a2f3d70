// Sign-in against other people's identity providers: oidc-provider, and pysaml2 with xmlsec1.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Client } from '../../src/client/index.js';
import { look, newPage } from '../support/console.js';
import { CLIENT_SECRET, startOidcProvider } from '../support/identity/oidc.js';
import { startSamlProvider } from '../support/identity/saml.js';
import { GROUPS, PUBLIC_URL, visitor } from '../support/identity/visitor.js';
import { forwarder, serve, serverInProcess, startServer } from '../support/server.js';

const ADA = { email: 'ada@example.com', groups: 'dev' };

let starting: ReturnType<typeof startSamlProvider> | undefined;
afterAll(async () => (await starting?.catch(() => {}))?.stop());

function samlProvider(skip) {
  starting ??= startSamlProvider(skip);
  return starting;
}

/** Two servers on one store. */
async function installation(saml, env = {}) {
  const options = { publicUrl: PUBLIC_URL, env: { ...saml.env, ...GROUPS, ...env } };
  const one = await serverInProcess(options);
  const browser = visitor('saml', [one, await serverInProcess({ ...options, box: one.box })]);
  await saml.register(one.url);
  const signIn = (form, change = (answer) => answer) =>
    browser.signIn(async (url) => change(await saml.answer(url, { ...ADA, ...form })));
  return { team: one.client.team, url: one.url, browser, signIn };
}

function edited(change) {
  return (answer) => ({ ...answer, SAMLResponse: btoa(change(atob(answer.SAMLResponse))) });
}

test('people sign in from the console through either provider, and are told when they may not', async ({ skip }) => {
  const saml = await samlProvider(skip);
  let entrance = 0;
  const { url } = await forwarder(() => entrance);
  const oidc = await startOidcProvider(url);
  const env = { ...saml.env, ...oidc.env, ...GROUPS, GLOVEBOX_OIDC_LABEL: 'Example ID' };
  const server = await startServer([], { args: ['--public-url', url], env });
  entrance = Number(new URL(server.ownUrl).port);
  await saml.register(url);

  async function logIn(provider, email, groups, path = '/') {
    const page = await newPage();
    await page.goto(url + path);
    await page.getByRole('button', { name: `Continue with ${provider}` }).click();
    await page.getByLabel('Email').fill(email);
    await page.getByLabel('Groups').fill(groups);
    await page.getByRole('button', { name: 'Log in' }).click();
    return page;
  }
  async function signedIn(page) {
    await page.getByRole('link', { name: 'Settings' }).first().waitFor();
    const token = await page.evaluate(() => localStorage.getItem('glovebox.token'));
    return new Client({ url, token }).team.me();
  }

  const ada = await logIn('Example ID', 'ada@example.com', 'dev,ops');
  expect(await signedIn(ada)).toMatchObject({ name: 'ada@example.com', role: 'admin' });
  expect(ada.url()).toBe(`${url}/`);

  const refused = await logIn('Example ID', 'guest@example.com', 'guests');
  await refused.getByRole('alert').getByText('guest@example.com is in no group').waitFor();
  await refused.getByRole('button', { name: 'Continue with SAML' }).waitFor();
  await look(refused, 'sign-in-refused');

  // From here on, by way of a front end.
  const front = ['serve', '--frontend-only', '--port', '0', '--backend', server.ownUrl, '--public-url', url];
  entrance = (await serve(server.box, front, {})).port;
  const grace = await logIn('SAML', 'grace@example.com', 'guests,qa', '/settings');
  expect(await signedIn(grace)).toMatchObject({ name: 'grace@example.com', role: 'member' });
  expect(grace.url()).toContain(`${url}/settings`);

  const namesake = await logIn('SAML', 'ada@example.com', 'ops');
  await namesake.getByRole('alert').getByText('belongs to another account').waitFor();
  const { entries } = await server.client.team.audit({ action: 'refuseSignIn' });
  expect(entries.map(({ target }) => target)).toEqual(['saml', 'oidc']);
  expect(JSON.stringify(server.output)).not.toContain(CLIENT_SECRET);
});

test('an assertion that is not right in every part is refused, and audited', async ({ skip }) => {
  const { team, signIn, url } = await installation(await samlProvider(skip));
  const promoted = (xml) => xml.replace('>dev<', '>ops<');
  const withoutSignature = (xml) => xml.replace(/<(\w+):Signature[ >].*<\/\1:Signature>/s, '');
  const doubled = (xml) =>
    xml.replace(/<(\w+):Assertion .*<\/\1:Assertion>/s, (signed) => promoted(withoutSignature(signed)) + signed);
  const cases = [
    [{ minutes: -20 }, 'No valid subject confirmation'],
    [{ minutes: 20 }, 'not yet valid'],
    [{ key: 'other' }, 'Invalid signature'],
    [{ key: 'other', sign: 'both' }, 'Invalid signature'],
    [{ sign: 'nothing' }, 'Invalid signature'],
    [{ audience: 'urn:another-service' }, 'audience mismatch'],
    [{ recipient: 'http://another.localhost/' }, 'recipient is not'],
    [{ issuer: 'urn:another-provider' }, 'Unknown SAML issuer'],
    [{ unasked: 'yes' }, 'InResponseTo is missing'],
    [{}, 'Invalid signature', edited(promoted)],
    [{ sign: 'response' }, 'Invalid signature', edited(promoted)],
    [{}, 'multiple assertions', edited(doubled)],
    [{}, 'was refused', edited(() => 'not XML')],
  ];
  for (const [form, reason, change] of cases) await expect(signIn(form, change)).rejects.toThrow(reason);
  const { entries } = await team.audit({ action: 'refuseSignIn' });
  expect(entries.map(({ detail }) => detail).reverse()).toEqual(cases.map(([, why]) => expect.stringContaining(why)));
  expect(await team.users()).toEqual([]);
  const huge = await fetch(`${url}/auth/saml/callback`, { method: 'POST', body: 'x'.repeat(256 * 1024 + 1) });
  expect(huge.status).toBe(413);
});

test('an assertion works once, on whichever server', async ({ skip }) => {
  const saml = await samlProvider(skip);
  const { browser, signIn } = await installation(saml);
  const answer = await saml.answer(await browser.start(), { ...ADA, assertion: 'id-1' });
  await browser.finish(await browser.bring(answer));
  await expect(browser.finish(await browser.bring(answer))).rejects.toThrow('has been used');
  const replayed = ({ RelayState }) => ({ ...answer, RelayState });
  await expect(signIn({}, replayed)).rejects.toThrow('InResponseTo is not valid');
  await expect(signIn({ assertion: 'id-1' })).rejects.toThrow('has already been received');
});

test('either part may be signed, with any listed key, and a transient id stands for nobody', async ({ skip }) => {
  const saml = await samlProvider(skip);
  const both = ['other', 'own'].map((name) => readFileSync(join(saml.keys, `${name}.crt`), 'utf8')).join('\n');
  const file = join(saml.keys, 'both.pem');
  writeFileSync(file, `\ufeff${both.replaceAll('\n', '\r\n')}`);
  const { signIn } = await installation(saml, { GLOVEBOX_SAML_CERTIFICATE: file });
  for (const form of [{ sign: 'response' }, { sign: 'both', key: 'other' }]) {
    expect(await (await signIn(form)).me()).toMatchObject({ name: ADA.email, role: 'member' });
  }
  await expect(signIn({ id: 'a namesake' })).rejects.toThrow('belongs to another account');
  const transient = { email: 'grace@example.com', format: 'urn:oasis:names:tc:SAML:2.0:nameid-format:transient' };
  for (const id of ['1', '2']) expect((await (await signIn({ ...transient, id })).me()).name).toBe(transient.email);
});
