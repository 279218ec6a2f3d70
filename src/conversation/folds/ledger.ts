// What has happened for good: what was set, spent and done to the files. A rewind takes none of it back.
import type { Action } from '../../events/actions.js';
import type { BodyOf, Event, EventOf, Status } from '../../events/events.js';
import type { Settings } from '../../events/settings.js';
import { addCharge, type Metrics, NO_METRICS } from './metrics.js';
import { Rewinds } from './rewinds.js';

const MAY_CHANGE_FILES: readonly Action['kind'][] = [
  'run_command',
  'run_python',
  'edit_file',
  'apply_patch',
  'call_tool',
  // Through a server that the agent has started.
  'browse',
];

const SIGNS_OF_CHILDREN: readonly Event['type'][] = ['child_started', 'child_ended', 'approval_requested', 'run_ended'];

export interface Ledger {
  seq: number;
  status: Status;
  settings?: Settings;
  total: Metrics;
  thisRun: Metrics;
  /** By model: the window that a refusal revealed, until the model's settings change. */
  learntWindows: Map<string, number>;
  firstCheckpoint?: EventOf<'checkpoint'>;
  lastCheckpoint?: EventOf<'checkpoint'>;
  /** The latest event at which the agent may have changed files; 0 if there is none. */
  lastEffect: number;
  lastEffectStart: number;
  isHavingEffect: boolean;
  /** The latest action, while it may have stopped half-way and the agent has not replied since. */
  unfinished?: Action;
  /** The sub-agents that may be changing files now. */
  childrenAtWork: Set<string>;
  /** Since when there have been no checkpoints, if they are off or have failed. */
  lapsedSince?: number;
  /** An outside agent's session, while what it remembers is what the log holds. `answered` is the last prompt that it took up. */
  agentSession?: { id: string; prompted: number; answered?: number };
  /** Must be known before the fold starts: see `loadState`. */
  rewinds: Rewinds;
  /** The events that could not be read. */
  unreadable: number[];
}

export function emptyLedger(): Ledger {
  return {
    seq: 0,
    status: 'idle',
    total: NO_METRICS,
    thisRun: NO_METRICS,
    learntWindows: new Map(),
    lastEffect: 0,
    lastEffectStart: 0,
    isHavingEffect: false,
    childrenAtWork: new Set(),
    rewinds: new Rewinds([]),
    unreadable: [],
  };
}

export function foldLedger(ledger: Ledger, event: Event): void {
  ledger.seq = event.seq;
  foldChildren(ledger, event);
  foldAgentSession(ledger, event);
  foldUnfinished(ledger, event);
  switch (event.type) {
    case 'settings':
      if (JSON.stringify(event.settings.model) !== JSON.stringify(ledger.settings?.model)) ledger.learntWindows.clear();
      ledger.settings = event.settings;
      break;
    case 'run_started':
      ledger.status = 'running';
      if (!event.isSequel) ledger.thisRun = NO_METRICS;
      break;
    case 'run_ended':
      ledger.status = event.status;
      break;
    case 'rewound':
    case 'copied':
      ledger.status = 'idle';
      ledger.isHavingEffect = false;
      break;
    case 'reply':
    case 'model_call':
      ledger.total = addCharge(ledger.total, event);
      ledger.thisRun = addCharge(ledger.thisRun, event);
      break;
    case 'condensation':
      if (event.learnt) ledger.learntWindows.set(event.learnt.model, event.learnt.window);
      break;
    case 'action':
    case 'verification_started':
      ledger.isHavingEffect = event.type !== 'action' || MAY_CHANGE_FILES.includes(event.action.kind);
      if (!ledger.isHavingEffect) break;
      ledger.lastEffect = event.seq;
      ledger.lastEffectStart = event.seq;
      break;
    case 'observation':
    case 'verification':
      if (ledger.isHavingEffect) ledger.lastEffect = event.seq;
      ledger.isHavingEffect = false;
      break;
    case 'checkpoint':
      ledger.firstCheckpoint ??= event;
      ledger.lastCheckpoint = event;
      ledger.lapsedSince = undefined;
      break;
    case 'checkpoints_lapsed':
      ledger.lapsedSince ??= event.since;
      break;
    case 'unknown':
      ledger.unreadable.push(event.seq);
      break;
  }
}

function foldUnfinished(ledger: Ledger, event: Event): void {
  if (event.type === 'action') ledger.unfinished = event.action;
  const hasEnded = event.type === 'observation' && event.observation.kind !== 'error';
  if (hasEnded || event.type === 'reply') ledger.unfinished = undefined;
}

function foldAgentSession(ledger: Ledger, event: Event): void {
  const session = ledger.agentSession;
  if (session && event.type === 'reply') session.answered = session.prompted;
  if (event.type === 'agent_prompted') {
    const answered = session?.id === event.session ? session.answered : undefined;
    ledger.agentSession = { id: event.session, prompted: event.seq, answered };
    // From here on it may change files without a word.
    ledger.lastEffect = event.seq;
    ledger.lastEffectStart = event.seq;
  }
  const isOtherAgent = event.type === 'settings' && event.settings.agent !== ledger.settings?.agent;
  if (isOtherAgent || event.type === 'rewound' || event.type === 'copied') ledger.agentSession = undefined;
}

/** A sub-agent's actions are in its own log. Here, each sign of it counts as an effect. */
function foldChildren(ledger: Ledger, event: Event): void {
  const { childrenAtWork } = ledger;
  if (event.type === 'child_started') {
    if (childrenAtWork.size === 0) ledger.lastEffectStart = event.seq;
    childrenAtWork.add(event.child);
  }
  if (childrenAtWork.size === 0) return;
  if (SIGNS_OF_CHILDREN.includes(event.type)) ledger.lastEffect = event.seq;
  if (event.type === 'child_ended') childrenAtWork.delete(event.child);
  if (event.type === 'run_ended' || event.type === 'rewound' || event.type === 'copied') childrenAtWork.clear();
}

/** Whether the agent may have changed files since the last checkpoint in the log, as after a crash. */
export function hasUnrecordedEffect({ lastEffect, lastCheckpoint, childrenAtWork }: Ledger): boolean {
  return lastCheckpoint !== undefined && (lastEffect > lastCheckpoint.after || childrenAtWork.size > 0);
}

export type Authorship = Pick<BodyOf<'checkpoint'>, 'by' | 'after' | 'since'>;

/** Of whatever has changed while no run was under way. */
export function authorshipBetweenRuns(ledger: Ledger): Authorship {
  if (!hasUnrecordedEffect(ledger)) return { by: 'user', after: ledger.seq };
  return { by: 'unknown', since: ledger.lapsedSince ?? ledger.lastEffectStart, after: ledger.lastEffect };
}
