// One issue, from start to pull request, with no server. A run that was cut short goes on when it is asked for again.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { Conversation, type RunOptions } from '../../conversation/conversation.js';
import { Home } from '../../conversation/home.js';
import type { ConversationOptions, WorkspaceOptions } from '../../conversation/settings.js';
import type { Ending, Event } from '../../events/events.js';
import { addressOf } from '../../forge/address.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { Collection } from '../../store/records.js';
import { isDeleted } from '../outcome.js';
import { lockIssue } from './issue-lock.js';
import type { Job, Published, Site } from './job.js';

const TASK = 'Resolve what is described below, and check your work.';
/** After any other, there is more to do. */
const FINAL: readonly Ending[] = ['finished', 'blocked', 'unverified', 'limit', 'stuck'];

/** `after` is the conversation's last event before this run's message. */
/** @internal */
export const Unfinished = z.object({
  id: z.string(),
  conversation: z.string().optional(),
  after: z.number().optional(),
});

export interface IssueOptions extends Omit<ConversationOptions, 'workspace' | 'plan'> {
  /** The address of an issue, or of a pull request to build on. */
  issue: string;
  /** Default: to resolve it. */
  task?: string;
  /** Default: `GLOVEBOX_FORGE_TOKEN`, or else the usual variable of that forge. */
  token?: string;
  /** The agent works in a fresh clone, so this takes no path and no mode. */
  workspace?: Pick<WorkspaceOptions, 'sandbox' | 'network'>;
  signal?: RunOptions['signal'];
  approve?: RunOptions['approve'];
  onEvent?(event: Event): void;
}

export interface IssueResult {
  conversation: string;
  status: Ending;
  /** Undefined if the run failed, waits or was stopped. Run the issue again to carry on. */
  published: Published | undefined;
}

export function runIssue({ signal, approve, onEvent, ...options }: IssueOptions): Promise<IssueResult> {
  return runIssueWith({ ...options, signal }, async (conversation, message) => {
    if (onEvent) conversation.on('event', onEvent);
    if (message !== undefined) await conversation.send(message);
    await conversation.run({ signal, approve, stopSandbox: true });
  });
}

/** `attend` sends the message, if there is one, and runs the conversation. */
export async function runIssueWith(
  { issue, task = TASK, token, signal, ...options }: Omit<IssueOptions, 'approve' | 'onEvent'>,
  attend: (conversation: Conversation, message: string | undefined) => Promise<unknown>,
): Promise<IssueResult> {
  const { env = process.env } = options;
  const { subject } = addressOf(issue, env);
  if (!subject) throw new UsageError('That is a repository. Give the address of one of its issues.');
  const { openForge } = await import('../../forge/open.js');
  const { prepare, publish, discard } = await import('./steps.js');
  const forge = openForge(issue, { env, signal, token: token ?? (env.GLOVEBOX_FORGE_TOKEN || undefined) });
  await using home = await Home.open({ env });
  const site: Site = { home, forge, signal, clones: `${home.folder}-clones`, ...sandboxIn(options, env) };
  const runs = new Collection(home.store.records, 'issue-run', Unfinished);
  const key = `${forge.url} ${subject.kind} ${subject.number}`;
  await using _lock = await lockIssue(home.store.records, key);
  const jobOf = (id: string): Job => ({ id, task, output: 'pull-request', subject });
  const giveUp = (id: string) => discard(site, jobOf(id)).then(() => runs.delete(key));
  const earlier = await runs.get(key);
  if (earlier?.conversation && (await isDeleted(home, earlier.conversation))) await giveUp(earlier.id);
  let run = await runs.update(key, (unfinished) => unfinished ?? { id: randomUUID() });
  const job = jobOf(run.id);

  if (!run.conversation || !(await finalEnding(home, run.conversation, run.after))) {
    try {
      const prepared = await prepare(site, job);
      if (prepared.kind === 'skipped') throw new UsageError(`There is nothing to do: ${prepared.reason}`);
      if (prepared.kind === 'busy') throw new GloveboxError('Another run has its branch. Let that one end first.');
      const id = run.conversation ?? prepared.conversation;
      const whole = {
        ...options,
        workspace: { ...options.workspace, path: prepared.workspace, mode: 'mount' as const },
      };
      await using conversation = await (id ? Conversation.resume(id, whole) : Conversation.start(whole));
      const after = run.after ?? (await home.find(conversation.id)).lastSeq;
      run = { ...run, conversation: conversation.id, after };
      await runs.put(key, run);
      await attend(conversation, (await isSent(home, conversation.id, after)) ? undefined : prepared.message);
    } catch (error) {
      if (!run.conversation) await giveUp(run.id);
      throw error;
    }
  }
  const { conversation = '', after } = run;
  const status = await finalEnding(home, conversation, after);
  if (!status) return { conversation, status: await lastEnding(home, conversation), published: undefined };
  const published = await publish(site, job, conversation);
  await runs.delete(key);
  return { conversation, status, published };
}

function sandboxIn(
  options: Pick<IssueOptions, 'workspace' | 'secrets'>,
  env: Environment,
): Pick<Site, 'sandbox' | 'secrets'> {
  const { sandbox = {} } = options.workspace ?? {};
  const { name, forwardEnv = [] } = typeof sandbox === 'string' ? { name: sandbox } : sandbox;
  const forwarded = forwardEnv.map((variable) => [variable, env[variable] ?? '']);
  return { sandbox: name, secrets: { ...Object.fromEntries(forwarded), ...options.secrets } };
}

async function isSent(home: Home, id: string, after: number): Promise<boolean> {
  const isLogged = (await home.eventsOfType(id, 'message')).some(({ seq }) => seq > after);
  return isLogged || (await home.store.inbox(id)).some(({ type }) => type === 'message');
}

async function finalEnding(home: Home, id: string, after = 0): Promise<Ending | undefined> {
  const { status } = await home.find(id);
  const last = (await home.eventsOfType(id, 'run_ended')).at(-1);
  return last && last.seq > after ? FINAL.find((ending) => ending === status) : undefined;
}

async function lastEnding(home: Home, id: string): Promise<Ending> {
  return (await home.eventsOfType(id, 'run_ended')).at(-1)?.status ?? 'interrupted';
}
