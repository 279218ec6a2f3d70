/** Work with the same key is done one at a time, in the order of its coming. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  take<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const settled: Promise<unknown> = turn
      .catch(() => {})
      .then(() => this.#last.get(key) === settled && this.#last.delete(key));
    this.#last.set(key, settled);
    return turn;
  }

  async settled(): Promise<void> {
    await Promise.all(this.#last.values());
  }
}
