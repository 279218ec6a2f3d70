// Which cluster is meant, and how to sign in to it: by the user's kubeconfig, or else as the pod that we run in.
// A kubeconfig can name a program, so none is read that an agent could have written.
import { execFile } from 'node:child_process';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { GloveboxError, messageOf } from '../../../host/errors.js';
import { homeFolder } from '../../../host/folders.js';
import { findProgram, passesThrough, pathEntries, routeTo } from '../../../host/programs.js';
import { lastCharacters } from '../../../host/text.js';
import { readUserFile } from '../../user-settings.js';
import type { Here } from '../remote/machine.js';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PLUGIN_MS = 60_000;
/** How long before its end a credential is renewed, and how long one is kept that names no end. */
const RENEW_MS = 60_000;

const Text = z.string().nullish();
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).nullish();
const ClusterEntry = z.object({
  server: z.url({ protocol: /^https?$/ }),
  'certificate-authority': Text,
  'certificate-authority-data': Text,
  'tls-server-name': Text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
});
const Plugin = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: listOf(z.string()),
  env: listOf(z.object({ name: z.string(), value: z.string() })),
});
const User = z.object({
  token: Text,
  tokenFile: Text,
  'client-certificate': Text,
  'client-certificate-data': Text,
  'client-key': Text,
  'client-key-data': Text,
  exec: Plugin.nullish(),
});
const Context = z.object({ cluster: z.string(), user: Text, namespace: Text });
const Entries = listOf(z.looseObject({ name: z.string() }));
const File = z.object({ 'current-context': Text, contexts: Entries, clusters: Entries, users: Entries });
const Issued = z.object({
  status: z.object({ token: Text, clientCertificateData: Text, clientKeyData: Text, expirationTimestamp: Text }),
});
/** To pass over one of these would be to connect another way, or as someone else, than the user has asked. */
const UNSUPPORTED = ['proxy-url', 'auth-provider', 'as', 'username'];

interface Credentials {
  token?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
}

export interface Access {
  /** Undefined for the cluster that we run in. */
  context: string | undefined;
  namespace: string;
  server: string;
  tls: { ca?: string | undefined; servername?: string | undefined; rejectUnauthorized: boolean };
  /** Asked for each request, since tokens are renewed. */
  credentials(): Promise<Credentials>;
}

export async function accessTo(wanted: string | undefined, here: Here): Promise<Access> {
  const { hostEnv } = here;
  const paths = hostEnv.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (paths.length === 0) paths.push(join(homeFolder(hostEnv), '.kube', 'config'));
  const files = paths.flatMap((path) => readConfig(resolve(path), here));
  const context = wanted ?? files.find((file) => file['current-context'])?.['current-context'];
  if (!context) {
    const own = accessFromPod(here);
    if (own) return own;
    throw new GloveboxError(
      `No cluster is chosen in ${paths.join(' or ')}. Set KUBECONFIG to a file outside the workspace, ` +
        'or name a context with --kube-context.',
    );
  }
  // Of several files, the first that has the name counts.
  const find = <Value>(kind: 'context' | 'cluster' | 'user', name: string, schema: z.ZodType<Value>) => {
    for (const { path, ...file } of files) {
      const entry = file[`${kind}s`]?.find((each) => each.name === name);
      if (!entry) continue;
      const given = entry[kind] ?? {};
      const [unsupported] = UNSUPPORTED.filter((key) => Object.hasOwn(given, key));
      if (unsupported) throw new GloveboxError(`Glovebox cannot use "${unsupported}" in ${path}. Use another ${kind}.`);
      return { value: check(schema, given, path), folder: dirname(path) };
    }
    throw new GloveboxError(`There is no ${kind} "${name}" in ${paths.join(' or ')}. Check the name.`);
  };
  const { cluster, user, namespace } = find('context', context, Context).value;
  const { value, folder } = find('cluster', cluster, ClusterEntry);
  const signer = user ? find('user', user, User) : { value: {}, folder };
  return {
    context,
    namespace: namespace || 'default',
    server: value.server,
    tls: {
      ca: decoded(value['certificate-authority-data']) ?? fileIn(folder, value['certificate-authority'], here),
      servername: value['tls-server-name'] ?? undefined,
      rejectUnauthorized: !value['insecure-skip-tls-verify'],
    },
    credentials: credentialsOf(signer.value, signer.folder, here),
  };
}

/** Undefined unless this process runs in a pod that has its account's token. */
export function accessFromPod({ hostEnv, workspace }: Here): Access | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = hostEnv;
  const read = (name: string) => readUserFile(join(ACCOUNT, name), workspace).trim();
  if (!host || !read('token')) return undefined;
  return {
    context: undefined,
    namespace: read('namespace'),
    server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    tls: { ca: read('ca.crt'), rejectUnauthorized: true },
    credentials: async () => ({ token: read('token') }),
  };
}

function readConfig(path: string, { workspace }: Here) {
  const text = readUserFile(path, workspace);
  if (!text.trim()) return [];
  const document = parseDocument(text);
  // The parser's own message quotes the line, which may hold a key.
  const [fault] = document.errors;
  if (fault) throw new GloveboxError(`${path} is not YAML, at line ${fault.linePos?.[0].line}. Mend it.`);
  return [{ ...check(File, document.toJS() ?? {}, path), path }];
}

function check<Value>(schema: z.ZodType<Value>, given: unknown, path: string): Value {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const key = result.error.issues[0]?.path.join('.');
  throw new GloveboxError(`${path} is not a kubeconfig${key ? `: "${key}" is missing or wrong` : ''}. Mend it.`);
}

function decoded(base64: string | null | undefined): string | undefined {
  return base64 ? Buffer.from(base64, 'base64').toString() : undefined;
}

function fileIn(folder: string, name: string | null | undefined, { workspace }: Here): string | undefined {
  if (!name) return undefined;
  const text = readUserFile(resolve(folder, name), workspace).trim();
  if (text) return text;
  throw new GloveboxError(`The kubeconfig names ${name}, which is empty, missing or in the workspace. Mend that.`);
}

function credentialsOf(user: z.infer<typeof User>, folder: string, here: Here): Access['credentials'] {
  const { exec } = user;
  if (!exec) {
    return async () => ({
      token: fileIn(folder, user.tokenFile, here) ?? user.token ?? undefined,
      cert: decoded(user['client-certificate-data']) ?? fileIn(folder, user['client-certificate'], here),
      key: decoded(user['client-key-data']) ?? fileIn(folder, user['client-key'], here),
    });
  }
  let issued: (Credentials & { until: number }) | undefined;
  return async () => {
    if (!issued || issued.until < Date.now()) issued = await runPlugin(exec, folder, here);
    const { token, cert, key } = issued;
    return { token, cert, key };
  };
}

async function runPlugin(plugin: z.infer<typeof Plugin>, folder: string, { hostEnv, workspace }: Here) {
  const { apiVersion, command } = plugin;
  const isSafe = (path: string) => {
    const route = routeTo(path);
    return route !== undefined && !passesThrough(route, workspace);
  };
  const program = command.includes('/')
    ? [resolve(folder, command)].find(isSafe)
    : findProgram(command, hostEnv, workspace);
  if (!program) throw new GloveboxError(`The kubeconfig signs in with ${command}, which was not found. Install it.`);
  const env = {
    ...hostEnv,
    PATH: pathEntries(hostEnv).filter(isSafe).join(delimiter),
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false } }),
  };
  const fail = (cause: string): never => {
    throw new GloveboxError(`${command} could not sign in to the cluster: ${cause}\nCheck that kubectl works for you.`);
  };
  const { stdout } = await promisify(execFile)(program, plugin.args ?? [], { cwd: '/', env, timeout: PLUGIN_MS }).catch(
    (error: unknown) => fail(lastCharacters(messageOf(error).trim(), 500)),
  );
  const { status } = Issued.safeParse(parseJson(stdout)).data ?? fail('it printed no credential.');
  const end = Date.parse(status.expirationTimestamp ?? '');
  return {
    token: status.token ?? undefined,
    cert: status.clientCertificateData ?? undefined,
    key: status.clientKeyData ?? undefined,
    until: end ? end - RENEW_MS : Date.now() + RENEW_MS,
  };
}
