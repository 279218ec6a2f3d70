// Which events the rewinds of a log have taken back. A rewind can itself be taken back, by a later one.

export interface Rewind {
  seq: number;
  to: number;
}

export class Rewinds {
  /** Those that are in force. */
  #gaps: Rewind[] = [];

  constructor(rewinds: readonly Rewind[]) {
    let end = Number.POSITIVE_INFINITY;
    for (const rewind of rewinds.toSorted((one, other) => other.seq - one.seq)) {
      if (rewind.seq > end) continue;
      this.#gaps.push(rewind);
      end = rewind.to;
    }
  }

  covers(seq: number): boolean {
    return this.#gaps.some((gap) => gap.to < seq && seq < gap.seq);
  }
}
