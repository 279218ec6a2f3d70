// What the log says of the repository's part in a conversation: which instructions the agent has before it, and which
// hooks have come due. A due hook waits among the pending calls, ahead of the agent's, so that approvals, crashes and
// rewinds treat it as they treat any call. The model is never shown its action or its result.
import type { Action } from '../../events/actions.js';
import type { BodyOf, Event, EventOf } from '../../events/events.js';
import type { Call } from '../../events/reply.js';
import type { Settings } from '../../events/settings.js';
import type { PendingCall, Story } from '../folds/story.js';

export type Occasion = Pick<BodyOf<'hooks_due'>, 'hook' | 'about'>;
export type DueHook = Occasion & BodyOf<'hooks_due'>['commands'][number];

export interface Result {
  call: Call;
  action: Action;
  /** Where the shell was before it, as far as the log tells. */
  directory: string | undefined;
  event: EventOf<'observation'>;
}

export interface RepositoryState {
  /** By path: the notice that showed those instructions, for as long as it is in the history. */
  shown: Map<string, number>;
  /** The paths of those that a summary has taken out. */
  forgotten: Set<string>;
  /** The occasions whose hooks have come due, by `keyOf`. Those of a step go when the next begins. */
  met: Set<string>;
  /** Since the latest reply. */
  messages: EventOf<'message'>[];
  results: Result[];
  started: Map<string, Action>;
  directory?: string;
  /** The set-up script was stopped part of the way, and the agent has not been told. */
  isSetupCutOff?: boolean;
  /** How often, in this run, a hook has sent the agent back to work. */
  refusedStops: number;
}

export const AT_START: Occasion[] = [{ hook: 'Setup' }, { hook: 'SessionStart' }];

export function emptyRepositoryState(): RepositoryState {
  return {
    shown: new Map(),
    forgotten: new Set(),
    met: new Set(),
    messages: [],
    results: [],
    started: new Map(),
    refusedStops: 0,
  };
}

export function keyOf({ hook, about }: Occasion): string {
  return about === undefined ? hook : `${hook} ${about}`;
}

/** The start and the end of the work belong to a sub-agent's parent, and a plan can neither set up nor mend anything. */
export function applies({ hook }: Occasion, { parent, plan }: Settings): boolean {
  if (parent) return hook === 'PreToolUse' || hook === 'PostToolUse';
  return !plan || (hook !== 'Setup' && hook !== 'Stop');
}

/** Returns true for a hook's action or result, which is no step of the agent's, and so is not folded any further. */
export function foldRepository(story: Story, event: Event): boolean {
  const state = story.repository;
  switch (event.type) {
    case 'run_started':
      state.refusedStops = 0;
      break;
    case 'message':
      state.messages.push(event);
      state.met.delete('Stop');
      break;
    case 'reply':
      state.messages = [];
      state.results = [];
      state.started.clear();
      if (state.met.size > 0) state.met = new Set(AT_START.map(keyOf).filter((key) => state.met.has(key)));
      break;
    case 'notice':
      foldNotice(story, event);
      break;
    case 'condensation':
      for (const [path, seq] of state.shown) {
        if (event.summary === undefined || seq <= event.after || seq > event.through) continue;
        state.shown.delete(path);
        state.forgotten.add(path);
      }
      break;
    case 'copied':
      // A copy has a sandbox of its own, with nothing set up in it.
      state.met.delete('Setup');
      break;
    case 'hooks_due': {
      const { hook, about, commands } = event;
      state.met.add(keyOf(event));
      const due = commands.map((command, index): PendingCall => {
        const call = { type: 'call', id: `hook_${event.seq}_${index}`, name: hook, arguments: '{}' } as const;
        return { call, isStarted: false, isCutOff: false, hook: { hook, about, ...command } };
      });
      story.pending = [...due, ...story.pending];
      break;
    }
    case 'action':
    case 'observation':
      return foldCall(story, event);
  }
  return false;
}

function foldNotice(story: Story, { reason, paths = [], seq }: EventOf<'notice'>): void {
  const { shown, forgotten } = story.repository;
  for (const path of paths) {
    shown.set(path, seq);
    forgotten.delete(path);
  }
  if (reason === 'setup') story.repository.isSetupCutOff = false;
  if (reason !== 'hook') return;
  if (story.conclusion) story.repository.refusedStops += 1;
  story.hasUnseenFailure = true;
}

function foldCall(story: Story, event: EventOf<'action' | 'observation'>): boolean {
  const state = story.repository;
  const pending = story.pending.find(({ call }) => call.id === event.callId);
  if (!pending) return false;
  const { call, hook } = pending;
  if (event.type === 'action') {
    if (hook) pending.isStarted = true;
    else state.started.set(call.id, event.action);
    return hook !== undefined;
  }

  const { observation } = event;
  if (!hook) {
    const action = state.started.get(call.id);
    if (action) state.results.push({ call, action, directory: state.directory, event });
    if (observation.kind === 'command') state.directory = observation.directory ?? state.directory;
    return false;
  }
  story.pending = story.pending.filter((other) => other !== pending);
  const reason = observation.kind === 'error' ? observation.reason : undefined;
  // What never started is still due. So is a check on the end of the work that gave no answer, as with `verify`.
  const isUnanswered = hook.hook === 'Stop' && (reason === 'interrupted' || reason === 'outcome_unknown');
  if (isUnanswered || (reason === 'not_run' && (hook.hook === 'Stop' || hook.hook === 'Setup')))
    state.met.delete(keyOf(hook));
  if (hook.hook === 'Setup' && (reason === 'interrupted' || reason === 'outcome_unknown')) state.isSetupCutOff = true;
  return true;
}
