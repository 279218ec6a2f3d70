// All that is known of a conversation, folded from its log. Each event costs the same, however long the log is.
// The state has two halves: the ledger, which every event enters, and the story, which a rewind takes back.
import type { Event } from '../events/events.js';
import type { Digest } from '../store/store.js';
import { emptyLedger, foldLedger, type Ledger } from './folds/ledger.js';
import { emptyStory, foldStory, type Story } from './folds/story.js';

export type State = Ledger & Story;

export function emptyState(): State {
  return { ...emptyLedger(), ...emptyStory() };
}

export function fold(state: State, event: Event): void {
  if (!state.rewinds.covers(event.seq)) foldStory(state, event, state.settings);
  foldLedger(state, event);
}

export function digestOf({ title, settings, status, total, tasksAt }: State): Digest {
  const cost = total.unpricedCalls > 0 ? null : total.cost;
  const parent = settings?.parent?.conversation;
  return {
    title,
    workspace: settings?.workspace ?? '',
    status,
    steps: total.steps,
    cost,
    ...(parent && { parent }),
    ...(tasksAt && { tasksAt }),
  };
}
