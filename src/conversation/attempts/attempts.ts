// Several attempts at one task. Each is an ordinary conversation on its own version of the workspace, and each log
// names the others, so the set has no state of its own to lose.
import type { BodyOf, Event } from '../../events/events.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import type { Approve } from '../calls/approval.js';
import { faultInImages } from '../calls/pictures.js';
import { Conversation } from '../conversation.js';
import type { AnyAgent } from '../driver.js';
import { Home, type MessageOptions } from '../home.js';
import { checkMessage } from '../message.js';
import type { Applied } from '../past/apply.js';
import type { ConversationOptions } from '../settings.js';
import { checkAgents, checkApart, checkCount } from './check.js';
import { requireSet, type Standings, standingsOf } from './standings.js';

export interface ResumeAttemptsOptions extends Omit<ConversationOptions, 'agent'> {
  /** With several, the attempts take them in turn. */
  agent: AnyAgent | readonly AnyAgent[];
  /** Stops them all at once. Nothing is applied, and `resumeAttempts` goes on from there. */
  signal?: AbortSignal;
  /** May be called for several attempts at once. The request's `conversation` says which. */
  approve?: Approve;
  /** The events of all the attempts, each once it is durable. */
  onEvent?: (event: Event) => void;
}

export interface AttemptsOptions extends ResumeAttemptsOptions, MessageOptions {
  task: string;
  /** From 1 to 16. `limits.budget` is for all of them together. */
  attempts: number;
}

export interface AttemptsResult extends Standings {
  /** What the best one changed in the workspace. Only in the mode `mount`. */
  applied?: Applied;
  /** Why the best one could not be applied. Nothing is lost, and `home.apply` can be tried again. */
  error?: GloveboxError;
}

type Watch = Pick<ResumeAttemptsOptions, 'signal' | 'approve' | 'onEvent'>;
type AttemptSet = Omit<BodyOf<'attempts'>, 'type'>;

/** Runs them side by side to their ends, and keeps the best. */
export async function runAttempts(options: AttemptsOptions): Promise<AttemptsResult> {
  const { task, images, attempts: count, agent, signal, approve, onEvent, ...shared } = options;
  const agentOf = checkAgents(agent);
  checkCount(count, [agent].flat().length);
  checkMessage(task);
  const fault = faultInImages(images ?? []);
  if (fault) throw new UsageError(fault);
  const given = typeof shared.workspace === 'string' ? { path: shared.workspace } : shared.workspace;
  const appliesBest = (given?.mode ?? 'mount') === 'mount';
  const workspace = appliesBest ? { ...given, mode: 'overlay' as const } : given;
  const optionsOf = (index: number) => ({ ...shared, workspace, agent: agentOf(index) });
  checkApart(optionsOf(0));

  await using home = await Home.open({ env: shared.env });
  const conversations: Conversation[] = [];
  const set: AttemptSet = { ids: [], appliesBest, firstModel: agentOf(0).model?.settings };
  try {
    for (let index = 0; index < count; index++) conversations.push(await Conversation.start(optionsOf(index)));
    set.ids = conversations.map(({ id }) => id);
    for (const conversation of conversations) {
      if (onEvent) conversation.on('event', onEvent);
      conversation.joinAttempts(set);
      await conversation.send(task, { images });
    }
    await runTogether(conversations, { signal, approve });
  } finally {
    await closeAll(conversations);
  }
  return await keepBest(home, set, signal);
}

/** Goes on with those that were cut short, and then keeps the best. `id` is that of any one of them. */
export async function resumeAttempts(id: string, options: ResumeAttemptsOptions): Promise<AttemptsResult> {
  const { agent, signal, approve, onEvent, ...shared } = options;
  const agentOf = checkAgents(agent);
  await using home = await Home.open({ env: shared.env });
  const set = await requireSet(home, id);
  const { attempts } = await standingsOf(home, set.ids);
  const kept = attempts.find(({ isApplied }) => isApplied);
  if (kept)
    throw new UsageError(`${kept.id} has been applied already. To go on with it: glovebox resume ${kept.id} "…"`);

  const conversations: Conversation[] = [];
  try {
    for (const { id, number, status, steps } of attempts) {
      // One that has come to its own end is not run again, and neither is one that a crash left with no task.
      if (['finished', 'blocked', 'unverified', 'stuck'].includes(status)) continue;
      if (steps === 0 && !(await hasTask(home, id))) continue;
      const own = { ...shared, agent: agentOf(number - 1) };
      checkApart(own, await home.settings(id));
      conversations.push(await Conversation.resume(id, own));
    }
    for (const conversation of conversations) if (onEvent) conversation.on('event', onEvent);
    await runTogether(conversations, { signal, approve });
  } finally {
    await closeAll(conversations);
  }
  return await keepBest(home, set, signal);
}

async function hasTask(home: Home, id: string): Promise<boolean> {
  const posts = [...(await home.eventsOfType(id, 'message')), ...(await home.store.inbox(id))];
  return posts.some(({ type }) => type === 'message');
}

async function runTogether(conversations: Conversation[], { signal, approve }: Watch): Promise<void> {
  const costOf = (some: Conversation[]) => some.reduce((sum, { metrics }) => sum + metrics.cost, 0);
  for (const conversation of conversations) {
    const others = conversations.filter((other) => other !== conversation);
    const earlier = costOf(others);
    conversation.shareBudget(() => costOf(others) - earlier);
  }
  // One whose log has broken must not cut the others short.
  const results = await Promise.allSettled(
    conversations.map((each) => each.run({ signal, approve, stopSandbox: true })),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function closeAll(conversations: Conversation[]): Promise<void> {
  const results = await Promise.allSettled(conversations.map((conversation) => conversation.close()));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function keepBest(home: Home, set: AttemptSet, signal: AbortSignal | undefined): Promise<AttemptsResult> {
  const standings = await standingsOf(home, set.ids);
  const { attempts, best } = standings;
  // The workspace lies below every overlay, so it stays as it is while an attempt is due to go on.
  const isOpen = signal?.aborted || attempts.some(({ status }) => status === 'waiting' || status === 'paused');
  if (!best || !set.appliesBest || isOpen) return standings;
  try {
    const applied = await home.apply(best.id);
    best.isApplied = true;
    return { ...standings, applied };
  } catch (error) {
    if (!(error instanceof GloveboxError)) throw error;
    return { ...standings, error };
  }
}
