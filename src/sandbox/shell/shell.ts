// The conversation's shell. It outlives any one bash process, and no method of it waits without a limit.
import { randomUUID } from 'node:crypto';
import type { BodyOf } from '../../events/events.js';
import { Files } from '../files.js';
import type { Guest } from '../guest.js';
import type { SandboxSecrets } from '../secrets.js';
import { Bash, type Completion, type Inheritance, NoSuchShell, stateFileOf } from './bash.js';
import { Capture, type Output } from './capture.js';
import { liveOutput } from './live-output.js';
import { LOSSES, type Loss } from './losses.js';
import { BASH, type Dialect, exportsIn } from './script.js';

const PROBE_EVERY_MS = 150;
/** A blocked read must be seen twice, as input may have been on its way. A poll is weaker evidence. */
const PROBES_TO_BELIEVE = { reading: 2, watching: 5, none: Number.POSITIVE_INFINITY };
const START_WITHIN_MS = 20_000;
const OBEY_SIGNAL_WITHIN_MS = 600;
const KEPT_OUTPUT_FILES = 20;

export type Progress = Completion | { kind: 'timed_out' } | { kind: 'wants_input' };

export interface WaitOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

type Report = (event: BodyOf<'warning' | 'notice'>) => void;

/** Set for a sub-agent's shell. */
interface Lineage {
  name?: string;
  inherited?(): Promise<Record<string, string>>;
}

interface Command {
  bash: Bash;
  ended: Promise<Completion>;
  hasEnded: boolean;
  /** The prompt that it waits at was reported, and nothing was typed since. */
  isPromptKnown: boolean;
}

export class Shell {
  /** Where the last command that ended left it. */
  directory: string;
  #guest: () => Promise<Guest>;
  #workspace: string;
  #secrets: SandboxSecrets;
  #masking: ReturnType<SandboxSecrets['stream']>;
  #bash: Promise<Bash> | undefined;
  #used: Bash | undefined;
  /** The command whose end has not been reported yet. */
  #command: Command | undefined;
  #capture = new Capture();
  #showLive: ((chunk: Buffer) => void) | undefined;
  #outputFiles: string[] = [];
  #report: Report;
  #lineage: Lineage;
  #toldLosses = new Set<Loss>();

  constructor(
    guest: () => Promise<Guest>,
    workspace: string,
    secrets: SandboxSecrets,
    report: Report,
    lineage: Lineage,
  ) {
    this.#lineage = lineage;
    this.#report = report;
    this.#guest = guest;
    this.#secrets = secrets;
    this.#masking = secrets.stream();
    this.#workspace = workspace;
    this.directory = workspace;
  }

  /** `ended` is a command that ended while nobody waited: `wait` returns its result at once. */
  get state(): 'idle' | 'running' | 'ended' {
    if (!this.#command) return 'idle';
    return this.#command.hasEnded ? 'ended' : 'running';
  }

  /** Starts bash ahead of the first command. A failure is left for that command to meet. */
  warmUp(): void {
    if (!this.#command) this.#liveBash().catch(() => {});
  }

  /** Where the next command would start. After a restart only the new bash can tell. */
  async nextDirectory(): Promise<string> {
    return (await this.#liveBash()).directory;
  }

  /**
   * Starts a command in an idle shell. If it is the first of a new bash, says what that bash inherited.
   * A `displaced` one does not start it, since the command was meant for another directory.
   */
  async start(command: string): Promise<Inheritance | undefined> {
    const bash = await this.#liveBash();
    const inheritance = bash === this.#used ? undefined : await bash.ready;
    this.#used = bash;
    this.directory = bash.directory;
    if (inheritance === 'displaced') return inheritance;
    const started: Command = { bash, ended: bash.run(command), hasEnded: false, isPromptKnown: false };
    void started.ended.then(() => {
      started.hasEnded = true;
    });
    this.#command = started;
    return inheritance;
  }

  /** Its exported variables as last saved, less secrets and any that span lines. It starts no shell. */
  async exported(): Promise<Record<string, string>> {
    const file = stateFileOf(await this.#guest(), this.#lineage.name);
    const saved = await new Files(this.#guest, this.#workspace).read(file).then(String, () => '');
    return (!saved && (await this.#lineage.inherited?.())) || exportsIn(saved);
  }

  type(text: string): void {
    if (!this.#command) return;
    this.#command.isPromptKnown = false;
    this.#command.bash.type(text);
  }

  /** Ctrl-C: it reaches the running command and no background job. */
  interrupt(): void {
    if (!this.#command) return;
    this.#command.isPromptKnown = false;
    this.#command.bash.signalForeground('SIGINT');
  }

  /** Waits for the command to end, to ask for input, or to use up the time. An abort stops the command. */
  async wait({ timeoutMs, signal, onOutput }: WaitOptions): Promise<Progress> {
    const command = this.#command;
    if (!command) throw new Error('No command is running.');
    this.#showLive = onOutput && liveOutput(onOutput);
    const progress = await this.#watch(command, timeoutMs, signal);
    this.#showLive = undefined;
    if (progress.kind === 'done') this.directory = progress.directory;
    if (progress.kind === 'wants_input') command.isPromptKnown = true;
    else if (progress.kind !== 'timed_out') this.#command = undefined;
    if (signal?.aborted) await this.stopCommand();
    return progress;
  }

  /** All that was printed since the last call, by background jobs too. */
  takeOutput(): Output {
    // While the command runs, what is held back may yet turn out to be the start of a secret.
    if (this.state !== 'running') this.#capture.add(this.#masking.flush());
    const { text, bytes } = this.#capture.output();
    this.#capture = new Capture();
    // Again, since colour codes may have split a secret, as `grep` does with a match.
    return { text: this.#secrets.mask(text), bytes };
  }

  /** Saves text that was too long to show to a file in the sandbox, and returns its path. Only the newest are kept. */
  async saveOutput(text: string): Promise<string> {
    const files = new Files(this.#guest, this.#workspace);
    const { temporaryFolder } = await this.#guest();
    const path = `${temporaryFolder}/glovebox-output-${randomUUID().slice(0, 8)}.txt`;
    for (const old of this.#outputFiles.splice(0, this.#outputFiles.length + 1 - KEPT_OUTPUT_FILES)) {
      await files.remove(old);
    }
    await files.write(path, Buffer.from(text));
    this.#outputFiles.push(path);
    return path;
  }

  /** Ends the running command, with as little force as it takes. */
  async stopCommand(): Promise<void> {
    const command = this.#command;
    this.#command = undefined;
    if (!command) return;
    for (const signal of ['SIGINT', 'SIGKILL'] as const) {
      if (command.hasEnded) return;
      command.bash.signalForeground(signal);
      await this.#watch(command, OBEY_SIGNAL_WITHIN_MS, undefined, false);
    }
    if (!command.hasEnded) command.bash.kill();
  }

  /** Ends the shell and its jobs. */
  async end(): Promise<void> {
    const bash = await this.#bash?.catch(() => undefined);
    bash?.kill();
    this.#bash = undefined;
    this.#command = undefined;
  }

  /** Also forgets its directory and variables. */
  async reset(): Promise<void> {
    await this.end();
    this.#capture = new Capture();
    this.directory = this.#workspace;
    await new Files(this.#guest, this.#workspace).remove(stateFileOf(await this.#guest(), this.#lineage.name));
  }

  async #liveBash(): Promise<Bash> {
    const current = await this.#bash?.catch(() => undefined);
    if (current && !current.hasEnded) return current;
    this.#bash = this.#startBash();
    return this.#bash;
  }

  async #startBash(): Promise<Bash> {
    const bash = await this.#launch(BASH).catch(async (error: unknown) => {
      if (!(error instanceof NoSuchShell)) throw error;
      const sh = await this.#launch((await import('./posix.js')).POSIX);
      this.#tellOnce('bash');
      return sh;
    });
    if (!bash.hasTerminal) this.#tellOnce('terminal');
    return bash;
  }

  #tellOnce(loss: Loss): void {
    if (this.#toldLosses.has(loss)) return;
    this.#toldLosses.add(loss);
    for (const event of LOSSES[loss]) this.#report(event);
  }

  async #launch(dialect: Dialect): Promise<Bash> {
    const onOutput = (bytes: Buffer) => {
      const chunk = this.#masking.push(bytes);
      this.#capture.add(chunk);
      this.#showLive?.(chunk);
    };
    const secrets = this.#secrets.variables;
    const inherited = await this.#lineage.inherited?.();
    const bash = new Bash(await this.#guest(), {
      dialect,
      name: this.#lineage.name,
      inherited,
      workspace: this.#workspace,
      secrets,
      onOutput,
    });
    const timer = setTimeout(() => bash.kill(), START_WITHIN_MS);
    await bash.ready.finally(() => clearTimeout(timer));
    return bash;
  }

  #watch(command: Command, timeoutMs: number, signal: AbortSignal | undefined, noticePrompt = true): Promise<Progress> {
    return new Promise((resolve) => {
      const finish = (progress: Progress) => {
        clearTimeout(deadline);
        clearInterval(prober);
        signal?.removeEventListener('abort', giveUp);
        resolve(progress);
      };
      const giveUp = () => finish({ kind: 'timed_out' });
      const deadline = setTimeout(giveUp, signal?.aborted ? 0 : timeoutMs);
      signal?.addEventListener('abort', giveUp);
      void command.ended.then(finish);

      let sightings = 0;
      const prober = setInterval(() => {
        sightings = noticePrompt && this.#looksLikePrompt(command) ? sightings + 1 : 0;
        if (sightings >= PROBES_TO_BELIEVE[command.bash.wait]) finish({ kind: 'wants_input' });
        else command.bash.probe();
      }, PROBE_EVERY_MS);
    });
  }

  #looksLikePrompt({ bash, isPromptKnown }: Command): boolean {
    // Whoever waits again at a known prompt believes that the program is at work, so only new output counts.
    if (bash.wait === 'reading') return !isPromptKnown || this.#capture.bytes > 0;
    // Many programs poll the terminal for a key while they work.
    return bash.wait === 'watching' && this.#capture.endsMidLine;
  }
}
