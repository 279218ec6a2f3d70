// Watches one start of a sandbox: names any stage that takes a while, and gives up on one that makes no progress.
import { GloveboxError } from '../host/errors.js';
import { duration } from '../host/text.js';

const NAME_AFTER_MS = 1500;

export class Startup {
  #controller = new AbortController();
  #seconds: number;
  #onSlow: (stage: string) => void;
  #stage = '';
  #naming: NodeJS.Timeout | undefined;
  #deadline: NodeJS.Timeout;

  constructor(seconds: number, onSlow: (stage: string) => void) {
    this.#seconds = seconds;
    this.#onSlow = onSlow;
    this.#deadline = setTimeout(() => this.#timeOut(), seconds * 1000);
    this.stage('Starting the sandbox');
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  stage(text: string): void {
    this.#stage = text;
    this.#deadline.refresh();
    clearTimeout(this.#naming);
    this.#naming = setTimeout(() => this.#nameStage(), NAME_AFTER_MS);
  }

  /** Its output is about to be shown, so the stage is named first. */
  noteProgress(): void {
    this.#deadline.refresh();
    this.#nameStage();
  }

  abort(reason: Error): void {
    this.#controller.abort(reason);
  }

  end(): void {
    clearTimeout(this.#naming);
    clearTimeout(this.#deadline);
    this.#naming = undefined;
  }

  #nameStage(): void {
    if (!this.#naming) return;
    clearTimeout(this.#naming);
    this.#naming = undefined;
    this.#onSlow(this.#stage);
  }

  #timeOut(): void {
    const cause = `The sandbox did not start: "${this.#stage}" made no progress in ${duration(this.#seconds)}.`;
    this.abort(new GloveboxError(`${cause} Run \`glovebox doctor\`, or allow more with --startup-timeout.`));
  }
}
