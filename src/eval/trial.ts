// One try at one instance: prepare a sandbox, let the agent take its turns, score what it left.
import * as z from 'zod';
import type { RunResult } from '../conversation/conversation.js';
import { addCharge, type Charge, type Metrics, NO_METRICS } from '../conversation/folds/metrics.js';
import type { Ending, Event } from '../events/events.js';
import { callsOf, type Reply, textOf } from '../events/reply.js';
import { GloveboxError, messageOf, UsageError } from '../host/errors.js';
import { ModelError } from '../model/failures.js';
import type { Model } from '../model/model.js';
import type { Score, Task, TaskSandbox, Trial } from './benchmark.js';
import { agentFor, type Contestant } from './controls.js';
import { checkOutOfReach } from './out-of-reach.js';
import type { RunFolder } from './run-folder.js';
import { openScratch, type Scratch, type SharedOptions } from './scratch.js';

/** Against a simulated user that never lets go. */
const MAX_TURNS = 1000;
const CUT_SHORT: Partial<Record<Ending, string>> = {
  limit: 'reached a limit',
  stuck: 'stuck',
  blocked: 'gave up',
  waiting: 'waited for approval',
  failed: 'overflowed the context',
};

const CheckedScore = z.object({
  resolved: z.boolean(),
  reward: z.number().optional(),
  failure: z.string().optional(),
  details: z.record(z.string(), z.unknown()).optional(),
});

/** What all trials of a run share. */
export interface Setting {
  agent: Contestant;
  judge: Model | undefined;
  options: SharedOptions;
  folder: RunFolder;
  /** The paths that no agent may see. */
  hidden: string[];
  keep: boolean;
  signal: AbortSignal;
  onCharge(charge: Charge): void;
  onWarning(text: string): void;
  isOverBudget(): boolean;
}

/** The trial was stopped from outside. It has no result, and a resume begins it again. */
export class Abandoned extends Error {}

function endsTurn(reply: Reply): boolean {
  const calls = callsOf(reply);
  if (calls.length > 0) return calls.every(({ name }) => name === 'finish');
  return reply.ending === 'complete' && textOf(reply).trim() !== '';
}

export class TrialRun implements Trial {
  readonly repeat: number;
  readonly signal: AbortSignal;
  readonly events: Event[] = [];
  readonly childEvents: Event[] = [];
  turns = 0;
  ending: Ending | undefined;
  reply = '';
  said = '';
  instruction = '';
  judging: Metrics = NO_METRICS;
  #setting: Setting;
  #stop = new AbortController();
  #task: Task | undefined;
  #own: Scratch | undefined;
  #fresh: Scratch[] = [];
  /** A reply has already met the total budget. The loop may go on after one that seemed the last. */
  #hasSpentAll = false;

  constructor(setting: Setting, repeat: number) {
    this.#setting = setting;
    this.repeat = repeat;
    this.signal = AbortSignal.any([setting.signal, this.#stop.signal]);
  }

  get sandbox(): TaskSandbox {
    if (!this.#own) throw new GloveboxError('The sandbox has not been made yet.');
    return this.#own.sandbox;
  }

  mask(text: string): string {
    return this.#own?.sandbox.inner.secrets.mask(text) ?? text;
  }

  async run(task: Task): Promise<Score> {
    this.#task = task;
    // A long step of the benchmark's own need not watch the signal: its sandbox is taken from under it.
    const abandon = () => void Promise.allSettled(this.#all().map(({ conversation }) => conversation.close()));
    this.#setting.signal.addEventListener('abort', abandon);
    try {
      const score = await this.#play(task);
      this.signal.throwIfAborted();
      return score;
    } catch (error) {
      throw this.signal.aborted ? new Abandoned() : error;
    } finally {
      this.#setting.signal.removeEventListener('abort', abandon);
      await this.#clear();
    }
  }

  async freshSandbox(changes: Parameters<Trial['freshSandbox']>[0] = {}): Promise<TaskSandbox> {
    const { sandbox, network, variables } = this.#task?.environment ?? {};
    const environment = {
      sandbox: { ...sandbox, ...changes.sandbox },
      network: changes.network ?? network,
      variables: { ...variables, ...changes.variables },
    };
    const { workspace, env } = this.#setting.options;
    const scratch = await openScratch(environment, { workspace, env });
    this.#fresh.push(scratch);
    this.#setting.folder.noteScratch(scratch);
    this.signal.throwIfAborted();
    return scratch.sandbox;
  }

  async ask(question: Parameters<Trial['ask']>[0]): Promise<string> {
    const { judge, onCharge } = this.#setting;
    if (!judge) throw new UsageError('This benchmark needs a second model. Name one with --judge-model.');
    const { system, messages } =
      typeof question === 'string' ? { system: '', messages: [{ role: 'user', text: question } as const] } : question;
    const reply = await judge.complete({ system, messages, tools: [] }, { signal: this.signal });
    this.judging = addCharge(this.judging, reply);
    onCharge(reply);
    return textOf(reply);
  }

  async #play(task: Task): Promise<Score> {
    const { agent, options, folder, hidden } = this.#setting;
    const own = await openScratch(task.environment, { ...options, agent: agentFor(agent, task, () => this) });
    this.#own = own;
    folder.noteScratch(own);
    own.conversation.on('event', (event) => this.#note(event));
    own.conversation.on('child', (event) => this.childEvents.push(event));
    this.signal.throwIfAborted();
    const { inner } = own.sandbox;
    await inner.start();
    if (inner.backend.isolated) await checkOutOfReach(inner, hidden);
    else this.#setting.onWarning('Without a sandbox, the agent can read the answers. Do not publish this score.');
    await task.prepare?.(this);
    this.instruction = await task.instruct(this);
    await this.#converse(task, own);

    const checked = CheckedScore.safeParse(await task.score(this));
    if (!checked.success) throw new UsageError(`The benchmark's score() is wrong.\n${z.prettifyError(checked.error)}`);
    const score = checked.data;
    if (score.resolved) return { ...score, failure: undefined };
    return { ...score, failure: (this.ending && CUT_SHORT[this.ending]) ?? score.failure ?? 'wrong answer' };
  }

  async #converse(task: Task, { conversation }: Scratch): Promise<void> {
    const isPerTurn = task.environment?.limitsPerTurn;
    let secondsSoFar: number | undefined;
    for (let message: string | undefined = this.instruction; message !== undefined; ) {
      if (this.turns >= MAX_TURNS) throw new UsageError(`The benchmark's respond() went on for ${MAX_TURNS} turns.`);
      if (this.turns > 0 && this.#setting.isOverBudget()) this.#stop.abort();
      this.signal.throwIfAborted();
      const start = this.events.length;
      await conversation.send(message);
      const result = await conversation.run({ signal: this.signal, sequelAfter: secondsSoFar });
      const hasEndedTurn = this.#takeTurn(result, this.events.slice(start));
      if (!isPerTurn) secondsSoFar = result.seconds;
      const mayGoOn = hasEndedTurn || (isPerTurn && (result.status === 'limit' || result.status === 'stuck'));
      message = mayGoOn ? await task.respond?.(this) : undefined;
    }
  }

  #takeTurn({ status, message, error }: RunResult, events: Event[]): boolean {
    if (status === 'interrupted' || status === 'paused') throw new Abandoned();
    // A history that no longer fits is the agent's doing. Any other failure is the provider's or the sandbox's, as is
    // a request that is too large only for this account's rate limit.
    if (status === 'failed' && !(error instanceof ModelError && error.kind === 'context_overflow')) {
      throw error instanceof UsageError ? new UsageError(message) : new GloveboxError(message);
    }
    const hasEndedTurn = status === 'finished' || status === 'blocked';
    const texts = events.flatMap((event) => (event.type === 'reply' ? [textOf(event).trim()] : [])).filter(Boolean);
    this.turns += 1;
    this.ending = status;
    this.reply = hasEndedTurn ? message : '';
    if (this.reply && texts.at(-1) !== this.reply.trim()) texts.push(this.reply);
    this.said = texts.join('\n\n');
    return hasEndedTurn;
  }

  #note(event: Event): void {
    this.events.push(event);
    if (event.type === 'warning') this.#setting.onWarning(event.text);
    if (event.type !== 'reply' && event.type !== 'model_call') return;
    this.#setting.onCharge(event);
    // A reply that ends the turn is paid for and costs no more, so it is still scored.
    const isLast = event.type === 'reply' && endsTurn(event) && !this.#hasSpentAll;
    this.#hasSpentAll = this.#setting.isOverBudget();
    if (!isLast && this.#hasSpentAll) this.#stop.abort();
  }

  #all(): Scratch[] {
    return this.#own ? [this.#own, ...this.#fresh] : this.#fresh;
  }

  /** A failure here does not cost the score. What is left is removed by the next run in this folder. */
  async #clear(): Promise<void> {
    const { folder, keep, onWarning } = this.#setting;
    const warn = (error: unknown) => onWarning(`A trial could not be cleared away. ${messageOf(error)}`);
    await (async () => this.#task?.close?.())().catch(warn);
    const steps = this.#all().map(async (scratch) => {
      await (keep && scratch === this.#own ? scratch.conversation.close() : scratch[Symbol.asyncDispose]());
      folder.forgetScratch(scratch);
    });
    await Promise.all(steps.map((step) => step.catch(warn)));
  }
}
