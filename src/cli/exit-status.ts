import type { Ending } from '../events/events.js';

/** Scripts depend on these. */
export const EXIT = {
  finished: 0,
  failed: 1,
  usage: 2,
  limit: 3,
  stuck: 3,
  blocked: 3,
  unverified: 3,
  waiting: 4,
  paused: 130,
  interrupted: 130,
} as const satisfies Record<Ending | 'usage', number>;
