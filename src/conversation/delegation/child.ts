// Runs one `delegate` call as a conversation of its own. The parent's log names the child before the child exists, and
// the child's log says how far it got, so after a stop or a crash it is carried on, and nothing is done twice.
import type { Subagent } from '../../agent/subagents.js';
import type { ActionOf } from '../../events/actions.js';
import type { Ending } from '../../events/events.js';
import { textOf } from '../../events/reply.js';
import type { Settings } from '../../events/settings.js';
import { messageOf } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import type { ToolResult } from '../../tools/tool.js';
import { takeAnswer } from '../between-steps/inbox.js';
import { overBudget } from '../between-steps/limits.js';
import { Checkpointer } from '../checkpointer.js';
import { loadState } from '../folds/load.js';
import type { Outcome, PendingCall } from '../folds/story.js';
import { skipPendingCalls } from '../gate.js';
import { Log } from '../log.js';
import { newId } from '../open.js';
import { recover } from '../recovery.js';
import { type Run, runToEnd } from '../run.js';
import { digestOf, emptyState } from '../state.js';
import { agentFor, missingTools, sandboxFor, settingsFor, subagentNamed } from './equip.js';
import { removeSandbox } from './family.js';
import { Suspended } from './lineage.js';
import { withdraw } from './relay.js';

const LAST_WORDS_CHARACTERS = 2000;
/** Endings that only a crash can have kept from the parent. */
const FINAL: readonly string[] = ['finished', 'blocked', 'stuck'] satisfies Ending[];
const OVERTAKEN: Outcome = {
  status: 'interrupted',
  message: 'The run was stopped, and the user has written since. Read that before you delegate this again.',
};

/** Throws `Suspended` if the parent's run must end too. */
export async function runChild(action: ActionOf<'delegate'>, pending: PendingCall, parent: Run): Promise<ToolResult> {
  const callId = pending.call.id;
  const subagent = subagentNamed(action.agent, parent);
  const settings = settingsFor(subagent, callId, parent);
  const agent = agentFor(subagent, settings, parent);
  const missing = missingTools(subagent, agent, parent);
  if (missing && !pending.child) parent.log.warn(missing);

  const child = pending.child?.id ?? newId();
  parent.log.record({ type: 'child_started', callId, child, agent: subagent.name });
  await parent.log.flush();
  const log = await openLog(child, settings, parent, subagent.confirm);
  try {
    const stored = await storedOutcome(log);
    if (!stored) await begin(log, settings, action.task);
    const outcome = stored ?? (await runToEnd(runOf(subagent, agent, log, parent), true));
    parent.log.record({ type: 'child_ended', callId, child, status: outcome.status });
    const reason = reasonToSuspend(outcome, parent);
    if (reason) throw new Suspended(reason);
    await windUp(log, parent);
    return await resultOf(outcome, log);
  } finally {
    await log.close();
  }
}

/** Closes the open calls of a run that was stopped: the user has written since, and the agent must read that first. */
export async function abandonChildren(run: Run): Promise<void> {
  for (const { call, child } of run.log.state.pending) {
    const [stored] = child ? await run.home.store.list({ idPrefix: child.id, limit: 1 }) : [];
    if (!stored?.lastSeq) continue;
    const log = await openLog(stored.id, run.log.settings, run);
    try {
      const outcome = (await storedOutcome(log)) ?? OVERTAKEN;
      recover(log);
      await windUp(log, run);
      const { observation, text } = await resultOf(outcome, log);
      run.log.record({ type: 'observation', callId: call.id, observation, text });
    } finally {
      await log.close();
    }
  }
  skipPendingCalls(run.log, 'the run ended before this call');
}

async function openLog(id: string, settings: Settings, parent: Run, confirm?: Subagent['confirm']): Promise<Log> {
  const { store } = parent.home;
  const [stored] = await store.list({ idPrefix: id, limit: 1 });
  const lease = await (stored ? store.acquire(id) : store.create(id, digestOf({ ...emptyState(), settings })));
  try {
    const log = new Log(id, await loadState(parent.home, id), store, lease, parent.log.secrets);
    log.parent = { log: parent.log, confirm };
    log.onDurable = parent.onChildEvent;
    return log;
  } catch (error) {
    await lease.release();
    throw error;
  }
}

async function storedOutcome(log: Log): Promise<Outcome | undefined> {
  if (!FINAL.includes(log.state.status)) return undefined;
  for await (const event of log.newestFirst({ type: 'run_ended' })) if (event.type === 'run_ended') return event;
  return undefined;
}

async function begin(log: Log, settings: Settings, task: string): Promise<void> {
  const isNew = log.state.seq === 0;
  recover(log);
  if (JSON.stringify(settings) !== JSON.stringify(log.state.settings)) log.record({ type: 'settings', settings });
  if (isNew) log.record({ type: 'message', text: task });
  // An answer still counts if the policy has changed since. A question does not.
  await takeAnswer(log);
  withdraw(log.root, ({ isStale }) => Boolean(isStale));
}

function runOf(subagent: Subagent, agent: Run['agent'], log: Log, parent: Run): Run {
  const sandbox = sandboxFor(subagent, log, parent);
  return {
    ...parent,
    parent,
    agent,
    tools: agent.tools,
    log,
    sandbox,
    repository: parent.repository.branch(),
    checkpointer: new Checkpointer(log, sandbox, () => Promise.reject(new Error('A sub-agent has no checkpoints.'))),
    approve: undefined,
    // Apart from the parent's own, or the streams of several agents would run together.
    onDelta: (delta) => parent.onChildDelta({ ...delta, conversation: log.id }),
  };
}

function reasonToSuspend({ status, message }: Outcome, { signal, log }: Run): Outcome | undefined {
  if (FINAL.includes(status)) return undefined;
  if (signal.aborted || status === 'waiting' || status === 'paused') return { status, message };
  return status === 'limit' ? overBudget(log) : undefined;
}

/** Leaves nothing of a child open that will not run again. */
async function windUp(log: Log, parent: Run): Promise<void> {
  await abandonChildren({ ...parent, log });
  withdraw(log.root, ({ request }) => request.from?.child === log.id);
  if (log.state.status === 'waiting') log.record({ type: 'run_ended', ...OVERTAKEN });
  await removeSandbox(parent.home, log.id, log.settings).catch((error: unknown) =>
    parent.log.warn(`The sandbox of the sub-agent ${log.id} is left for \`glovebox gc\`. ${messageOf(error)}`),
  );
}

async function resultOf({ status, message }: Outcome, log: Log): Promise<ToolResult> {
  const observation = { kind: 'delegated', child: log.id, agent: log.settings.agent, status } as const;
  if (status === 'finished') return { observation, text: message.trim() || '[The sub-agent finished with no report.]' };
  const { editedFiles } = log.state;
  const words = status === 'blocked' ? '' : await lastWords(log);
  const lines = [
    `[The sub-agent failed (${status}), so the task is NOT done. What it changed so far stays.]`,
    message,
    words && `Its last words: ${shorten(words, LAST_WORDS_CHARACTERS)}`,
    editedFiles.size > 0 && `It edited: ${shorten([...editedFiles].join(', '), LAST_WORDS_CHARACTERS)}`,
  ];
  return { observation, text: lines.filter(Boolean).join('\n') };
}

async function lastWords(log: Log): Promise<string> {
  for await (const event of log.newestFirst({ type: 'reply' })) {
    const text = event.type === 'reply' ? textOf(event).trim() : '';
    if (text) return text;
  }
  return '';
}
