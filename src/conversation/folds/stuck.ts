// Notices an agent that goes in circles. It keeps six steps and a few counts, however long the log is.
import type { Action } from '../../events/actions.js';
import type { Event, EventOf } from '../../events/events.js';
import { isFailure } from '../../events/observations.js';
import { callsOf } from '../../events/reply.js';
import { steadyText } from './steady-text.js';

export interface Verdict {
  kind: 'nudge' | 'stop';
  /** For the model. */
  nudge: string;
  /** For the user. */
  cause: string;
}

/** An action and its result, or a reply with no call. */
interface Step {
  action: string;
  result: string;
  kind: 'success' | 'failure' | 'wait' | 'thought' | 'speech';
  /** Set for a failure that another wording of the same attempt would meet too. */
  error?: string;
}

interface Loop {
  /** Tells this loop from another, which gets a nudge of its own. */
  key: string;
  /** Completes "The agent has …" and "You have …". */
  what: string;
  /** The steps that may follow the nudge. */
  grace: number;
}

/** Whatever its words, a reply with no call does nothing. */
const SPEECH: Step = { action: 'speech', result: '', kind: 'speech' };
const LONGEST_CYCLE = 6;
/** The rounds at which the nudge comes. */
const ROUNDS = { failure: 3, speech: 3, cycle: 3, success: 4, error: 4, thought: 5, wait: 30 };
const ROUNDS_AFTER_NUDGE = 2;
/** A nudge is forgotten after this many steps with no loop. */
const STEPS_TO_FORGET = 20;
const SHORTEST_WAIT_MS = 900;
/** As a word of its own, so not in the name of a test file. */
const WAITS = /^\s*$|(?<![\w/])(?:sleep|wait|watch)(?![\w./])/;
/** A command that changes files is a new attempt, even if the test after it fails as before. */
const CHANGES_FILES = /(?<![\d&=-])>>?\s?(?![&>\s]|\/dev\/)|\b(?:(?:sed|perl) -\w*i|(?:tee|patch|cp|mv|git apply) )/;
const ONLY_STATUS = /^\s*(?:\[The directory is now .*\]\n)?\[exit code \d+\]\s*$/;

export class Repetition {
  #trail = new Trail();
  #started = new Map<string, { call: string; action?: Action; time?: string }>();

  add(event: Event): void {
    switch (event.type) {
      case 'message':
      case 'run_started':
        this.#trail = new Trail();
        break;
      case 'notice':
        if (event.reason === 'repetition') this.#trail.noteNudge();
        break;
      case 'reply':
        this.#started = new Map(callsOf(event).map((call) => [call.id, { call: call.name + call.arguments }]));
        if (this.#started.size === 0) this.#trail.add(SPEECH);
        break;
      case 'action':
        this.#started.set(event.callId, { call: wordingOf(event.action), action: event.action, time: event.time });
        break;
      case 'observation': {
        const { call = event.callId, action, time = event.time } = this.#started.get(event.callId) ?? {};
        this.#trail.add(stepOf(call, action, event, Date.parse(event.time) - Date.parse(time)));
      }
    }
  }

  /** Changes nothing: a nudge counts as given once its notice is in the log. */
  verdict(): Verdict | undefined {
    return this.#trail.verdict();
  }
}

/** The steps since the user last spoke. */
class Trail {
  /** Newest first. */
  #recent: Step[] = [];
  /** At index n: how many steps in a row were equal to the one n + 1 steps before them. */
  #echoes: number[] = [];
  #errors = 0;
  #thoughts = 0;
  #steps = 0;
  #loop: Loop | undefined;
  #lastLoopAt = 0;
  readonly #nudgedAt = new Map<string, number>();

  add(step: Step): void {
    const isEqual = ({ action, result }: Step) => action === step.action && result === step.result;
    this.#echoes = this.#recent.map((earlier, back) => (isEqual(earlier) ? (this.#echoes[back] ?? 0) + 1 : 0));
    this.#errors = step.error !== undefined && step.error === this.#recent[0]?.error ? this.#errors + 1 : 1;
    this.#thoughts = step.kind === 'thought' ? this.#thoughts + 1 : 0;
    this.#recent = [step, ...this.#recent].slice(0, LONGEST_CYCLE);
    this.#steps += 1;
    this.#loop = this.#findLoop(step);
    if (this.#loop) this.#lastLoopAt = this.#steps;
    else if (this.#steps - this.#lastLoopAt >= STEPS_TO_FORGET) this.#nudgedAt.clear();
  }

  noteNudge(): void {
    if (this.#loop) this.#nudgedAt.set(this.#loop.key, this.#steps);
  }

  verdict(): Verdict | undefined {
    if (!this.#loop) return undefined;
    const { key, what, grace } = this.#loop;
    const nudgedAt = this.#nudgedAt.get(key);
    if (nudgedAt !== undefined && this.#steps - nudgedAt < grace) return undefined;
    return {
      kind: nudgedAt === undefined ? 'nudge' : 'stop',
      cause: `The agent has ${what}.`,
      nudge:
        `You have ${what}. More of the same will stop the run. Find the cause and try another way, ` +
        'or call finish with outcome "blocked". If you are waiting for something, wait longer in one command.',
    };
  }

  #findLoop(last: Step): Loop | undefined {
    const grace = ROUNDS_AFTER_NUDGE;
    if (this.#thoughts >= ROUNDS.thought) {
      return { key: 'thought', what: `thought ${this.#thoughts} times in a row without acting`, grace };
    }
    for (const [back, echoes] of this.#echoes.entries()) {
      const cycle = this.#recent.slice(0, back + 1);
      const rounds = Math.floor(echoes / cycle.length) + 1;
      const isWaiting = cycle.some(({ kind }) => kind === 'wait');
      const kind = isWaiting ? 'wait' : back > 0 ? 'cycle' : last.kind;
      if (rounds < ROUNDS[kind]) continue;
      const keys = cycle.map(({ error, action, result }) => error ?? action + result);
      const what = describe(kind, rounds, cycle.length);
      return { key: keys.sort().join(), what, grace: (isWaiting ? ROUNDS.wait : grace) * cycle.length };
    }
    if (last.error === undefined || this.#errors < ROUNDS.error) return undefined;
    return { key: last.error, what: `met the same error ${this.#errors} times in a row`, grace };
  }
}

function describe(kind: Step['kind'] | 'cycle', rounds: number, length: number): string {
  if (kind === 'wait') return `waited ${rounds} times with no change`;
  if (kind === 'speech') return `replied ${rounds} times in a row without acting`;
  if (kind === 'cycle') return `gone through the same ${length} steps ${rounds} times, with the same results`;
  return `repeated one action ${rounds} times, with the same result`;
}

/** A new timeout or comment does not make a new command. */
function wordingOf(action: Action): string {
  if (action.kind !== 'run_command') return JSON.stringify(action);
  return `${action.isInput} ${action.command.replace(/^#.*\n| # [^'"\n]{0,200}$/gm, '').trim()}`;
}

function stepOf(wording: string, action: Action | undefined, event: EventOf<'observation'>, elapsedMs: number): Step {
  const { observation, text } = event;
  const step = { action: wording, result: steadyText(text) };
  if (observation.kind === 'thought') return { ...step, kind: 'thought' };
  if (observation.kind === 'error') {
    // The text for an invalid call quotes the call, so it varies as the call does.
    const error = observation.reason === 'invalid_call' ? observation.reason : step.result;
    return { ...step, kind: 'failure', error: observation.reason === 'not_run' ? undefined : error };
  }
  if (action?.kind === 'run_python' && elapsedMs >= SHORTEST_WAIT_MS && /\bsleep\(/.test(action.code)) {
    return { ...step, kind: 'wait' };
  }
  if (observation.kind === 'cell' && isFailure(observation)) return { ...step, kind: 'failure' };
  if (observation.kind !== 'command' || action?.kind !== 'run_command') return { ...step, kind: 'success' };
  if (elapsedMs >= SHORTEST_WAIT_MS && WAITS.test(action.command)) return { ...step, kind: 'wait' };
  if (!observation.exitCode) return { ...step, kind: 'success' };
  // Searches that find nothing all fail alike, and in silence.
  const isNewAttempt = ONLY_STATUS.test(text) || CHANGES_FILES.test(action.command);
  return { ...step, kind: 'failure', error: isNewAttempt ? undefined : step.result };
}
