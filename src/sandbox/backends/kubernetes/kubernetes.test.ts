// What needs no cluster. The API here is a loopback server of the test's own.
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { listen } from '../../../../test/support/loopback.js';
import { scratch } from '../../../../test/support/scratch.js';
import { checkSandbox, DEFAULT_SANDBOX, kubernetes } from '../../settings.js';
import { Cluster } from './cluster.js';
import { coverOf, Policy } from './isolation.js';
import { accessTo } from './kubeconfig.js';
import { leftovers } from './owned.js';

const configFor = (server: string, user: string) => `current-context: one
contexts:
  - { name: one, context: { cluster: c, user: u, namespace: team } }
  - { name: two, context: { cluster: c, user: u } }
clusters: [{ name: c, cluster: { server: "${server}/prefix/" } }]
users: [{ name: u, user: ${user} }]
`;

async function scene(user = '{ token: made-up }', dress = (text: string) => text) {
  const box = scratch();
  const asked: string[] = [];
  const answer = { status: 200, body: '{"items":[]}' };
  const { url } = await listen((request, _body, response) => {
    asked.push(`${request.url} ${request.headers.authorization}`);
    response.writeHead(answer.status).end(answer.body);
  });
  const KUBECONFIG = join(box.home, 'config');
  writeFileSync(KUBECONFIG, dress(configFor(url, user)));
  const here = { hostEnv: { ...box.env, KUBECONFIG }, workspace: box.workspace };
  const open = async (context?: string) => new Cluster(await accessTo(context, here));
  return { box, url, asked, answer, here, open };
}

const listPods = (cluster: Cluster) => cluster.list('pods', {}, z.unknown());

test.each([
  ['a clean', (text: string) => text],
  ['a Windows', (text: string) => `\ufeff\r\n${text.replaceAll('\n', '\r\n')}\r\n`],
])('%s kubeconfig gives the server, the namespace and the token', async (_name, dress) => {
  const { open, asked } = await scene(undefined, dress);
  await listPods(await open());
  await listPods(await open('two'));
  expect(asked).toEqual([
    '/prefix/api/v1/namespaces/team/pods Bearer made-up',
    '/prefix/api/v1/namespaces/default/pods Bearer made-up',
  ]);
  await expect(open('three')).rejects.toThrow('There is no context "three"');
});

test('a plugin signs in once for as long as its token lasts, and never from the workspace', async () => {
  const { box, open, asked, here, url } = await scene('{ exec: { apiVersion: v1, command: ./plugin } }');
  const script = `#!/bin/sh
    echo >>"$HOME/calls"
    echo '{"status":{"token":"issued-'$(grep -c '' "$HOME/calls")'","expirationTimestamp":"2999-01-01T00:00:00Z"}}'`;
  for (const folder of [box.home, box.workspace]) {
    writeFileSync(join(folder, 'plugin'), script);
    chmodSync(join(folder, 'plugin'), 0o755);
  }
  const cluster = await open();
  await listPods(cluster);
  await listPods(cluster);
  expect(asked.map((line) => line.split(' ').at(-1))).toEqual(['issued-1', 'issued-1']);

  const fromWorkspace = `{ exec: { apiVersion: v1, command: ${box.path('plugin')} } }`;
  writeFileSync(here.hostEnv.KUBECONFIG, configFor(url, fromWorkspace));
  await expect(listPods(await open())).rejects.toThrow('was not found');
  box.write('config', configFor(url, '{}'));
  here.hostEnv.KUBECONFIG = box.path('config');
  await expect(open()).rejects.toThrow('a file outside the workspace');
});

test.each([
  ['{ token: "made-up-secret', /is not YAML, at line \d+\. Mend it\.$/],
  ['{ token: [made-up-secret] }', /"token" is missing or wrong\. Mend it\.$/],
  ['{ token: made-up-secret, as: admin }', /cannot use "as"/],
])('the user %s is refused, and not quoted', async (user, cause) => {
  const error = await (await scene(user)).open().catch((thrown) => thrown);
  expect(error.message).toMatch(cause);
  expect(error.message).not.toContain('made-up-secret');
});

test("an answer that is not Kubernetes' is an error, and a lapsed sign-in names its fix", async () => {
  const { open, answer } = await scene();
  answer.body = '<html>';
  await expect(listPods(await open())).rejects.toThrow("its answer is not Kubernetes'");
  Object.assign(answer, { status: 401, body: '{"message":"Unauthorized"}' });
  await expect(listPods(await open())).rejects.toThrow('Sign in to the cluster again');
});

test('gc asks no cluster that this installation has never used', async () => {
  const { here, asked } = await scene();
  expect(await leftovers(here.hostEnv)).toEqual([]);
  expect(asked).toEqual([]);
});

test('any policy that selects the pod and allows something is an opening', () => {
  const policy = (name: string, podSelector: object, more: object = { egress: [{}] }) =>
    Policy.parse({ metadata: { name }, spec: { podSelector, policyTypes: ['Ingress', 'Egress'], ...more } });
  const where = (key: string, operator: string, ...values: string[]) => ({
    matchExpressions: [{ key, operator, values }],
  });
  const policies = [
    policy('closed', {}, {}),
    policy('every-pod', {}, { ingress: [{}] }),
    policy('idle-rule', {}, { policyTypes: ['Ingress'], egress: [{}] }),
    policy('label', { matchLabels: { a: '1' } }),
    policy('other-label', { matchLabels: { a: '2' } }),
    policy('in', where('a', 'In', '1')),
    policy('not-in', where('a', 'NotIn', '1')),
    policy('absent-not-in', where('b', 'NotIn', '1')),
    policy('exists', where('b', 'Exists')),
    policy('absent', where('b', 'DoesNotExist')),
  ];
  const openings = ['every-pod', 'label', 'in', 'absent-not-in', 'absent'];
  expect(coverOf(policies, { a: '1' })).toEqual({ isCovered: true, openings });
  expect(coverOf([policy('half', {}, { policyTypes: ['Ingress'] })], {}).isCovered).toBe(false);
});

test.each([
  [kubernetes({ pids: 100 }), 'podPidsLimit'],
  [kubernetes({ kubeNamespace: '../other' }), 'cannot name a namespace'],
  [kubernetes({ kubeStorage: 1000 }), 'at least 512m'],
  [kubernetes({ packages: ['jq'] }), 'has no use for `packages`'],
  [{ kubeNamespace: 'team' }, 'choose: kubernetes'],
])('%j is refused', (options, cause) => {
  const box = scratch();
  expect(() => checkSandbox(options, DEFAULT_SANDBOX, box.workspace, box.env)).toThrow(cause);
});
