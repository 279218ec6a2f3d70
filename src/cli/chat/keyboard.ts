// The input line of a chat. The person can type while the agent works, and output waits while they do.
import { createInterface, type Interface, type Key } from 'node:readline';

export const PROMPT = '> ';
const MAX_HISTORY = 500;
const PASTE_MODE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };

export interface KeyboardListener {
  line(text: string): void;
  /** Esc or Ctrl-C. Returns whether there was anything to interrupt. */
  interrupt(): boolean;
  /** Comes before a prompt, so that it starts on a line of its own. */
  endLine(): void;
}

export class Keyboard {
  readonly closed: Promise<void>;
  #terminal: Interface;
  #listener: KeyboardListener;
  #isOpen = true;
  #isPrompting = false;
  /** The prompt came up because a key was pressed during a run, so it goes when the line is empty. */
  #isPassing = false;
  #held: (() => void)[] = [];
  #isPasting = false;
  #pasted: string[] = [];

  /** `history` is newest first. */
  constructor(history: string[], listener: KeyboardListener) {
    const { stdin: input, stdout: output } = process;
    this.#listener = listener;
    this.#terminal = createInterface({ input, output, history, historySize: MAX_HISTORY, escapeCodeTimeout: 50 });
    input.prependListener('keypress', (_: unknown, key: Key) => this.#beforeKey(key));
    input.on('keypress', () => this.#afterKey());
    this.#terminal.on('line', (line) => this.#onLine(line));
    this.#terminal.on('SIGINT', () => {
      if (this.#terminal.line !== '') this.#clearLine();
      else if (!listener.interrupt()) this.close();
    });
    output.write(PASTE_MODE.on);
    this.closed = new Promise((resolve) =>
      this.#terminal.on('close', () => {
        this.#isOpen = false;
        output.write(`${PASTE_MODE.off}${this.#isPrompting ? '\n' : ''}`);
        this.#release();
        resolve();
      }),
    );
  }

  /** Prints now, or when the person has finished their line. */
  show(printing: () => void): void {
    if (this.#isPrompting) this.#held.push(printing);
    else printing();
  }

  /** If they are typing, it comes after that line, which is so never taken for the answer. */
  prompt(text: string, onShown?: () => void): void {
    this.show(() => {
      if (!this.#isOpen) return;
      this.#listener.endLine();
      this.#isPrompting = true;
      this.#terminal.setPrompt(text);
      this.#terminal.prompt();
      onShown?.();
    });
  }

  /** For a question that no longer needs an answer. */
  withdrawPrompt(): void {
    if (!this.#isPrompting || !this.#isOpen) return;
    this.#terminal.setPrompt('');
    this.#clearLine();
    this.#terminal.prompt();
    this.#release();
  }

  close(): void {
    this.#terminal.close();
  }

  #beforeKey({ name, ctrl }: Key): void {
    if (name === 'paste-start' || name === 'paste-end') this.#isPasting = name === 'paste-start';
    if (name === 'escape') this.#listener.interrupt();
    else if (!this.#isPrompting && !ctrl) {
      this.prompt(PROMPT);
      this.#isPassing = true;
    }
  }

  #afterKey(): void {
    const isEmpty = this.#terminal.line === '' && this.#pasted.length === 0 && !this.#isPasting;
    if (this.#isPassing && isEmpty) this.withdrawPrompt();
  }

  /** The line ends of a paste do not send it. */
  #onLine(line: string): void {
    this.#pasted.push(line);
    if (this.#isPasting) return;
    this.#isPrompting = false;
    this.#isPassing = false;
    this.#listener.line(this.#pasted.splice(0).join('\n'));
    if (!this.#isPrompting) this.#release();
  }

  #clearLine(): void {
    this.#terminal.write(null, { ctrl: true, name: 'e' });
    this.#terminal.write(null, { ctrl: true, name: 'u' });
  }

  #release(): void {
    this.#isPrompting = false;
    this.#isPassing = false;
    for (const printing of this.#held.splice(0)) this.show(printing);
  }
}
