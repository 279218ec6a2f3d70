const PING_EVERY_MS = 15_000;

/** Wakes one reader. A ring while it is busy is kept for its next wait. */
export class Bell {
  #hasRung = false;
  #wake: (() => void) | undefined;

  ring = (): void => {
    this.#hasRung = true;
    this.#wake?.();
  };

  /** False if it stayed silent for so long that the other side needs a sign of life. */
  async wait(): Promise<boolean> {
    if (!this.#hasRung) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, PING_EVERY_MS);
        this.#wake = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    const hasRung = this.#hasRung;
    this.#hasRung = false;
    this.#wake = undefined;
    return hasRung;
  }
}
