// Takes files and conversation back to just after an event. The log only grows, and the files as they stood are
// recorded first, so a rewind can itself be rewound.
import type { BodyOf } from '../../events/events.js';
import { checkWorkspace } from '../../sandbox/workspace.js';
import type { Change, Checkpoints, Span } from '../../workspace/checkpoints.js';
import { skipPendingCalls } from '../gate.js';
import type { Home } from '../home.js';
import { hasUnrecordedEffect } from '../ledger.js';
import { loadState, rewindsOf } from '../load.js';
import { Log } from '../log.js';
import { makeLayer, openCheckpoints } from '../open.js';
import { Rewinds } from '../rewinds.js';
import { checkSeq, type Records, ROOMY, recordsOf } from './records.js';

export interface RewindPlan {
  workspace: string;
  to: number;
  /** The last event now. A rewind to it takes this rewind back. */
  from: number;
  /** What the rewind does to the files as they are now. */
  changes: Change[];
  /** Left as they are: the user changed the same lines, or no checkpoint has them. */
  conflicts: string[];
  /** False if the agent acted after `to` while there were no checkpoints. Those changes stay. */
  isComplete: boolean;
}

export interface RewindOptions {
  /** Is shown the plan before anything changes. Without it, the rewind goes ahead. */
  confirm?(plan: RewindPlan): boolean | Promise<boolean>;
}

type Checkpoint = Omit<BodyOf<'checkpoint'>, 'type'>;

/** Undefined if `confirm` said no. */
export async function rewind(
  home: Home,
  idOrPrefix: string,
  to: number,
  { confirm }: RewindOptions,
): Promise<RewindPlan | undefined> {
  const { id } = await home.find(idOrPrefix);
  const lease = await home.store.acquire(id);
  let log: Log | undefined;
  let files: Checkpoints | undefined;
  try {
    const records = await recordsOf(home, id);
    const earlier = await rewindsOf(home, id);
    const coming = { to: checkSeq(to, records), seq: Number.POSITIVE_INFINITY };
    log = new Log(id, await loadState(home, id, [...earlier, coming]), home.store, lease);
    const { state, settings } = log;
    const [first] = records.checkpoints;
    if (first) {
      const workspace = checkWorkspace(settings.workspace, home.env);
      if (settings.mode !== 'mount') await makeLayer(id, settings, home.env);
      files = await openCheckpoints(id, { ...settings, workspace, checkpoints: ROOMY }, home.env);
    }
    const now = files && (await recordNow(files, log));
    const undo = now && (await files?.planUndo(agentsSpans(records, now, to), now.id));
    const isComplete = state.lastEffect <= to || (first !== undefined && first.after <= to);
    const { changes = [], conflicts = [] } = undo ?? {};
    const plan = { workspace: settings.workspace, to, from: state.seq + (now ? 1 : 0), changes, conflicts, isComplete };
    if (confirm && !(await confirm(plan))) return undefined;

    if (now && undo) {
      log.record({ type: 'checkpoint', ...now });
      await log.flush();
      await files?.restore(now.id, undo.target);
    }
    const seq = state.seq + 1;
    state.rewinds = new Rewinds([...earlier, { to, seq }]);
    log.record({ type: 'rewound', to });
    if (undo) log.record({ type: 'checkpoint', id: undo.target, after: seq, by: 'rewind' });
    skipPendingCalls(log, 'the user went back to before its result');
    return plan;
  } finally {
    await files?.close();
    await (log ? log.close() : lease.release());
  }
}

async function recordNow(files: Checkpoints, { state }: Log): Promise<Checkpoint> {
  const { id } = await files.record();
  return hasUnrecordedEffect(state)
    ? { id, by: 'agent', after: state.lastEffect }
    : { id, by: 'user', after: state.seq };
}

function agentsSpans({ checkpoints }: Records, now: Checkpoint, to: number): Span[] {
  return checkpoints.flatMap((before, index) => {
    const next = checkpoints[index + 1] ?? now;
    return next.by !== 'user' && next.after > to ? [{ from: before.id, to: next.id }] : [];
  });
}
