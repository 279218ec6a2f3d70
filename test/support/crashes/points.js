// Where a process is killed. A point is a sign of progress that can be seen from outside, how often it must have come,
// and a short wait after it. So the points spread in the same way on a slow machine and on a quick one.
import fc from 'fast-check';

export const STORE_CREATION = 'creation of the store';
export const END = 'the end';

/** For each phase, the latest occurrence of its sign that may be chosen, and the longest wait in milliseconds. */
const PHASES = {
  [STORE_CREATION]: [1, 40],
  // Its wait is a share of the time that a start takes.
  'start-up': [1, 100],
  'taking over': [3, 5],
  'in a commit': [40, 0],
  'mid-stream': [2, 5],
  'action committed': [1, 0],
  'mid-command': [1, 10],
  'mid-edit': [1, 0],
  'result committed': [3, 3],
  checkpoint: [3, 5],
  condensation: [2, 0],
  "user's message": [2, 10],
  [END]: [4, 10],
};

export const PHASE_NAMES = Object.keys(PHASES);

/** The points of one run: one in each phase, in an order that `seed` chooses. */
export function pointsOf(seed) {
  const between = PHASE_NAMES.slice(1, -1);
  const pointIn = (phase) =>
    fc.record({
      phase: fc.constant(phase),
      count: fc.integer({ min: 1, max: PHASES[phase][0] }),
      wait: fc.nat(PHASES[phase][1]),
    });
  const points = fc
    .shuffledSubarray(between, { minLength: between.length })
    .chain((order) => fc.tuple(...[STORE_CREATION, ...order, END].map(pointIn)));
  return fc.sample(points, { seed, numRuns: 1, unbiased: true })[0];
}

/** One process, from its start to its death at `point`. Without a point it lives. */
export class Life {
  /** The phase in which it was killed. */
  killedIn;
  #point;
  #seen = 0;
  #kill;

  constructor(point, kill) {
    this.#point = point;
    this.#kill = kill;
  }

  awaits(phase) {
    return this.#point?.phase === phase;
  }

  /** Resolves at once, or after the kill if this is its sign. A point that the run has passed falls at the end. */
  async sign(phase, msForEach = 1) {
    if (!this.#point || this.killedIn) return;
    const isDue = this.awaits(phase) ? ++this.#seen >= this.#point.count : phase === END;
    if (!isDue) return;
    this.killedIn = phase;
    if (this.#point.wait > 0) await new Promise((resolve) => setTimeout(resolve, this.#point.wait * msForEach));
    this.#kill();
  }
}
