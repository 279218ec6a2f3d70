// Folds a stored log into a state.
import type { Home } from '../home.js';
import { emptyState, fold, type State } from '../state.js';
import { type Rewind, Rewinds } from './rewinds.js';

export async function rewindsOf(home: Home, id: string): Promise<Rewind[]> {
  return home.eventsOfType(id, 'rewound');
}

/** The rewinds come first, so that one pass over the log is enough. */
export async function loadState(home: Home, id: string, rewinds?: Rewind[]): Promise<State> {
  const state = { ...emptyState(), rewinds: new Rewinds(rewinds ?? (await rewindsOf(home, id))) };
  for await (const event of home.events(id)) fold(state, event);
  return state;
}
