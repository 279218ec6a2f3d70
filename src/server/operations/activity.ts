// Turns requests and events into what an operator may see: what ended, how, and how long it took. Metrics, logs and
// traces are made from this alone, so none of them can hold a prompt, a command, a path or a secret.
import type { Action } from '../../events/actions.js';
import type { Ending, Event } from '../../events/events.js';
import type { Usage } from '../../events/reply.js';

/** Times are in milliseconds since 1970. */
interface Timed {
  start: number;
  end: number;
}

interface Answered extends Timed {
  type: 'request';
  method: string;
  /** The route's pattern, and never the URL. */
  route: string;
  status: number;
  user?: string;
  traceparent?: string;
}

export type Activity =
  | Answered
  | { type: 'run_started'; conversation: string; start: number }
  | (Timed & { type: 'run_ended'; conversation: string; status: Ending })
  | (Timed & { type: 'action'; conversation: string; kind: Action['kind']; outcome: string })
  | (Timed & {
      type: 'model_call';
      conversation: string;
      purpose: string;
      model?: string;
      usage?: Usage;
      cost?: number;
    })
  | { type: 'model_retry'; conversation: string };

interface Run {
  start: number;
  /** A call to the model has no event for its start, which follows the event before it at once. */
  last: number;
  actions: Map<string, { kind: Action['kind']; start: number }>;
}

export class RunWatch {
  readonly #runs = new Map<string, Run>();

  activityOf(event: Event): Activity | undefined {
    const { conversation } = event;
    const end = Date.parse(event.time);
    if (event.type === 'run_started') {
      this.#runs.set(conversation, { start: end, last: end, actions: new Map() });
      return { type: 'run_started', conversation, start: end };
    }
    const run = this.#runs.get(conversation);
    if (!run) return undefined;
    const start = run.last;
    // These are logged beside the steps, at any moment.
    if (!/^(network_|sandbox_|warning)/.test(event.type)) run.last = end;
    switch (event.type) {
      case 'run_ended':
        this.#runs.delete(conversation);
        return { type: 'run_ended', conversation, start: run.start, end, status: event.status };
      case 'reply':
      case 'model_call': {
        if (event.type === 'reply' && (event.isReported || !event.model)) return undefined;
        const { model, usage, cost } = event;
        const purpose = event.type === 'reply' ? 'step' : event.purpose;
        return { type: 'model_call', conversation, start, end, purpose, model, usage, cost };
      }
      case 'model_retry':
        return { type: 'model_retry', conversation };
      case 'action':
        run.actions.set(event.callId, { kind: event.action.kind, start: end });
        return undefined;
      case 'observation': {
        const { observation, callId } = event;
        const action = run.actions.get(callId);
        run.actions.delete(callId);
        const outcome = observation.kind === 'error' ? observation.reason : 'done';
        return action && { type: 'action', conversation, ...action, end, outcome };
      }
      default:
        return undefined;
    }
  }

  /** Ends a run whose conversation was closed under it, as when its lease is lost. */
  cutOff(conversation: string): Activity | undefined {
    const run = this.#runs.get(conversation);
    this.#runs.delete(conversation);
    return run && { type: 'run_ended', conversation, start: run.start, end: Date.now(), status: 'interrupted' };
  }
}
