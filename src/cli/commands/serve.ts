import { once } from 'node:events';
import { type Flags, gatherChoices, keyEnvironment } from '../../choices/choices.js';
import { BadValue, count, oneOf, orNone, seconds, wholeNumber } from '../../choices/values.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { type BackupPlan, DEFAULT_RETENTION, type Retention, ROLES, type ServerOptions } from '../../server/options.js';
import * as bundle from '../../server/server.js';
import { EXIT } from '../exit-status.js';
import { logJson } from '../json-log.js';
import { complain, print } from '../output.js';

const YEAR_SECONDS = 365 * 86_400;

interface ServeFlags extends Flags {
  host: string;
  port: string;
  projects?: string;
  publicUrl?: string;
  allowOrigin?: string[];
  previewDomain?: string;
  previewPorts?: string;
  concurrency: string;
  idleTime: string;
  role: string;
  replicaUrl?: string;
  drainTime: string;
  tlsCert?: string;
  tlsKey?: string;
  logFormat: string;
  backupDir?: string;
  backupEvery?: string;
  backupKeep?: string;
  retain?: string[];
  allowUnsandboxed?: boolean;
  backendOnly?: boolean;
  frontendOnly?: boolean;
  backend?: string;
}

export default async function serve(flags: ServeFlags): Promise<number> {
  const options = await optionsFrom(flags);
  // No program that this process starts is to inherit them.
  delete process.env.GLOVEBOX_TOKEN;
  delete process.env.GLOVEBOX_METRICS_TOKEN;
  delete process.env.GLOVEBOX_SECRET_KEY;
  delete process.env.GLOVEBOX_OIDC_CLIENT_SECRET;
  const server = await bundle.startServer(options).catch(throwAsOurs);
  // One conversation's fault must not end the others.
  process.removeAllListeners('uncaughtException');
  process.on('uncaughtException', server.service?.reportFault ?? ((error) => options.report(error.message)));
  // It outlives its terminal, as under `nohup`.
  process.on('SIGHUP', () => {});
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  // Logs are shipped and kept, so they get no sign-in link.
  if (options.log) logJson({ event: 'listening', url: server.url, role: options.role });
  else await announce(server, options).catch(throwAsOurs);
  for (const message of warningsOn(server, options)) {
    if (options.log) logJson({ event: 'warning', message }, 'warn');
    else complain(message);
  }

  await stopped;
  // npm passes one Ctrl-C on as two. After that, another does not wait: the log is safe at every moment.
  const since = performance.now();
  const hurry = () => performance.now() - since > 300 && process.exit(EXIT.interrupted);
  process.on('SIGINT', hurry).on('SIGTERM', hurry);
  await server.close();
  return EXIT.finished;
}

/** The server's bundle has classes of its own. */
function throwAsOurs(error: unknown): never {
  if (!(error instanceof bundle.GloveboxError)) throw error;
  throw new (error instanceof bundle.UsageError ? UsageError : GloveboxError)(error.message);
}

async function announce(
  { url, service }: bundle.Server,
  { publicUrl, backend, hasConsole, role }: ServerOptions,
): Promise<void> {
  const lines = [`Glovebox is at ${url}`];
  if (!service) lines.push(`It passes the API on to ${backend}, which prints the sign-in link.`);
  if (service) lines.push(`Projects: ${service.projects.top}`, `The API's token is in ${service.access.tokenSource}`);
  if (service?.replica) lines.push(`Other replicas reach it at ${service.replica.address}`);
  if (role === 'worker') lines.push('It is a worker. Sign in at a replica that has the console.');
  else if (service && (hasConsole || publicUrl)) {
    lines.push(
      '',
      'Sign in with this link, which works once:',
      (await service.access.signInLink(publicUrl ?? url)).url,
    );
  } else if (service) {
    lines.push(
      '',
      "To sign in, add this to the front end's address. It works once:",
      (await service.access.signInLink('')).url,
    );
  }
  print(`${lines.join('\n')}\n`);
}

function* warningsOn({ service }: bundle.Server, { publicUrl, host, tls, choices, env }: ServerOptions) {
  if (!tls && !/^(localhost|127\.[\d.]+|::1)$/.test(host) && !publicUrl?.startsWith('https:')) {
    yield 'Other machines can reach this server, and it speaks plain HTTP. Put a reverse proxy with TLS before it, or give --tls-cert.';
  }
  if (service && service.access.token.length < 16)
    yield 'The token is short enough to guess. Use 32 random characters.';
  if (service && env.LLM_API_KEY && !choices.model && !choices.baseUrl) {
    yield 'LLM_API_KEY goes only to the model that LLM_MODEL or --model names, and none is set.';
  }
}

async function optionsFrom({ port, ...flags }: ServeFlags): Promise<ServerOptions> {
  const { host, publicUrl, allowOrigin = [], backendOnly, frontendOnly, backend } = flags;
  if (backendOnly && frontendOnly) throw new UsageError('Give --backend-only or --frontend-only, not both.');
  if (Boolean(frontendOnly) !== Boolean(backend))
    throw new UsageError('--frontend-only and --backend URL go together.');
  const { previewDomain, previewPorts } = flags;
  if (previewDomain && previewPorts) throw new UsageError('Give --preview-domain or --preview-ports, not both.');
  const { tlsCert, tlsKey } = flags;
  if (Boolean(tlsCert) !== Boolean(tlsKey)) throw new UsageError('--tls-cert FILE and --tls-key FILE go together.');
  const metricsToken = process.env.GLOVEBOX_METRICS_TOKEN?.trim() || undefined;
  if (metricsToken && !/^\S{32,}$/.test(metricsToken)) {
    throw new UsageError('GLOVEBOX_METRICS_TOKEN takes 32 or more random characters, with no space.');
  }
  const isJson = read('--log-format', flags.logFormat, (text) => oneOf(['text', 'json'], text)) === 'json';
  const role = read('--role', flags.role, roleNamed);
  if (role !== 'all' && !process.env.GLOVEBOX_DATABASE_URL?.trim()) {
    throw new UsageError(`--role ${role} is for replicas, which share a PostgreSQL. Name it in GLOVEBOX_DATABASE_URL.`);
  }
  const replicaUrl = flags.replicaUrl ?? process.env.GLOVEBOX_REPLICA_URL;
  const projects = flags.projects ?? (process.env.PROJECTS_PATH || '.');
  const choices = frontendOnly ? {} : await gatherChoices(flags, projects);
  return {
    host,
    port: read('--port', port, portNumber),
    tls: tlsCert && tlsKey ? { cert: tlsCert, key: tlsKey } : undefined,
    projects,
    publicUrl: publicUrl && read('--public-url', publicUrl, origin),
    allowedOrigins: allowOrigin.map((text) => read('--allow-origin', text, origin)),
    previewDomain: previewDomain && read('--preview-domain', previewDomain, domain),
    previewPorts: previewPorts ? read('--preview-ports', previewPorts, portRange) : undefined,
    concurrency: read('--concurrency', flags.concurrency, wholeNumber),
    idleSeconds: read('--idle-time', flags.idleTime, seconds),
    backups: backupsFrom(flags),
    retention: Object.assign(
      {},
      DEFAULT_RETENTION,
      ...(flags.retain ?? []).map((text) => read('--retain', text, retained)),
    ),
    allowsUnsandboxed: Boolean(flags.allowUnsandboxed),
    role,
    replicaUrl: replicaUrl && read('--replica-url', replicaUrl, origin),
    drainSeconds: read('--drain-time', flags.drainTime, seconds),
    hasConsole: !backendOnly && role !== 'worker',
    backend: backend && read('--backend', backend, origin),
    choices: { ...choices, savedKey: undefined },
    env: { ...keyEnvironment(choices) },
    metricsToken,
    report: isJson ? (message) => logJson({ event: 'fault', message }, 'error') : complain,
    log: isJson ? logJson : undefined,
  };
}

function backupsFrom({
  backupDir,
  backupEvery,
  backupKeep,
  frontendOnly,
}: Partial<ServeFlags>): BackupPlan | undefined {
  if (!backupDir && (backupEvery || backupKeep)) throw new UsageError('Say where backups go, with --backup-dir DIR.');
  if (backupDir && frontendOnly) throw new UsageError('A front end has no state. Give --backup-dir to the back end.');
  const everySeconds = read('--backup-every', backupEvery ?? '24h', (text) => seconds(text, YEAR_SECONDS));
  const keep = read('--backup-keep', backupKeep ?? '7', wholeNumber);
  return backupDir ? { folder: backupDir, everySeconds, keep } : undefined;
}

function retained(text: string): Partial<Retention> {
  const [, kind, time = ''] = /^(conversations|audit|usage|automations) *= *(.+)$/.exec(text.toLowerCase()) ?? [];
  if (!kind) throw new BadValue('KIND=TIME, such as audit=90d. KIND is conversations, audit, usage or automations');
  const kept = orNone((given) => seconds(given, 100 * YEAR_SECONDS), time);
  // A slip such as 6m, meant as months, would delete nearly all.
  if (kept === null || kept >= 86_400) return { [kind]: kept };
  throw new BadValue('a time of at least 1d');
}

function read<Value>(flag: string, text: string, reader: (text: string) => Value): Value {
  try {
    return reader(text.trim());
  } catch (error) {
    throw error instanceof BadValue ? new UsageError(`${flag} takes ${error.message}.`) : error;
  }
}

function roleNamed(text: string): (typeof ROLES)[number] {
  const role = ROLES.find((name) => name === text.toLowerCase());
  if (role) return role;
  throw new BadValue('all, server or worker');
}

function portNumber(text: string): number {
  if (count(text) <= 65_535) return count(text);
  throw new BadValue('a number up to 65535');
}

function portRange(text: string): { first: number; last: number } {
  const [, from, to = from] = /^(\d{1,5})(?:-(\d{1,5}))?$/.exec(text) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (first <= last && last <= 65_535 && last - first < 1000 && (first > 0 || last === 0)) return { first, last };
  throw new BadValue('a port, a range of up to 1,000 such as 8001-8010, or 0 for any that are free');
}

function domain(text: string): string {
  const name = text.toLowerCase().replace(/^\*?\.|\.$/g, '');
  if (name.length <= 200 && /^([a-z\d][a-z\d-]*\.)*[a-z][a-z\d-]*$/.test(name)) return name;
  throw new BadValue('a name with no scheme or port, such as preview.example.com');
}

function origin(text: string): string {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url && url.href === `${url.origin}/`) return url.origin;
  throw new BadValue('an address with no path, such as https://glovebox.example.com');
}
