// This process's figures, for Prometheus. Every label comes from a closed list, and a scrape never asks the database.
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Activity } from './activity.js';

/** Users choose models' names, so further ones are counted together. */
const MAX_MODELS = 50;
const QUICK = [0.005, 0.025, 0.1, 0.5, 2.5, 10];
const SLOW = [0.1, 0.5, 2, 10, 30, 120, 600, 3600];

export class Metrics {
  readonly registry = new Registry();
  readonly #models = new Set<string>();
  readonly #requests = this.#counter('http_requests', 'Requests that were answered.', ['method', 'route', 'status']);
  readonly #requestTime = this.#times('http_request', 'Until the answer began.', ['route'], QUICK);
  readonly #runs = this.#counter('runs', 'Runs that have ended.', ['status']);
  readonly #runTime = this.#times('run', 'From the start of a run to its end.', [], SLOW);
  readonly #actions = this.#counter('actions', 'Actions that have ended.', ['kind', 'outcome']);
  readonly #actionTime = this.#times('action', 'From the start of an action to its result.', ['kind'], SLOW);
  readonly #calls = this.#counter('model_calls', 'Replies of models.', ['model', 'purpose']);
  readonly #callTime = this.#times('model_call', 'The wait for the reply of a step.', ['model'], SLOW);
  readonly #tokens = this.#counter('model_tokens', 'Tokens, as the providers count them.', ['model', 'type']);
  readonly #dollars = this.#counter('model_cost_dollars', 'US dollars, where the price is known.', ['model']);
  readonly #retries = this.#counter('model_retries', 'Calls to a model that failed and were tried again.');
  readonly faults = this.#counter('faults', "Errors that were reported in the server's output.");

  constructor(version: string) {
    const registers = [this.registry];
    new Gauge({ name: 'glovebox_build_info', help: 'Always 1.', labelNames: ['version'], registers }).set(
      { version },
      1,
    );
    this.gauge('process_resident_memory_bytes', 'Without the sandboxes.', () => process.memoryUsage.rss());
    this.gauge('process_start_time_seconds', 'Since 1970.', () => performance.timeOrigin / 1000);
    new Counter({
      name: 'process_cpu_seconds_total',
      help: 'Without the sandboxes.',
      registers,
      collect() {
        const { user, system } = process.cpuUsage();
        this.reset();
        this.inc((user + system) / 1e6);
      },
    });
  }

  gauge(name: string, help: string, read: () => number): void {
    new Gauge({
      name,
      help,
      registers: [this.registry],
      collect() {
        this.set(read());
      },
    });
  }

  note(activity: Activity): void {
    const seconds = 'end' in activity ? Math.max(0, activity.end - activity.start) / 1000 : 0;
    switch (activity.type) {
      case 'request': {
        const { method, route, status } = activity;
        this.#requests.inc({ method, route, status });
        this.#requestTime.observe({ route }, seconds);
        break;
      }
      case 'run_ended':
        this.#runs.inc({ status: activity.status });
        this.#runTime.observe(seconds);
        break;
      case 'action':
        this.#actions.inc({ kind: activity.kind, outcome: activity.outcome });
        this.#actionTime.observe({ kind: activity.kind }, seconds);
        break;
      case 'model_call': {
        const { purpose, usage, cost = 0 } = activity;
        const model = this.#labelOf(activity.model);
        this.#calls.inc({ model, purpose });
        if (purpose === 'step') this.#callTime.observe({ model }, seconds);
        this.#dollars.inc({ model }, Math.max(0, cost));
        for (const type of ['prompt', 'completion'] as const) {
          this.#tokens.inc({ model, type }, Math.max(0, usage?.[type] ?? 0));
        }
        break;
      }
      case 'model_retry':
        this.#retries.inc();
        break;
      case 'run_started':
    }
  }

  #labelOf(model = 'other'): string {
    if (this.#models.size < MAX_MODELS && /^[\w./:@-]{1,200}$/.test(model)) this.#models.add(model);
    return this.#models.has(model) ? model : 'other';
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `glovebox_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  #times(name: string, help: string, labelNames: string[], buckets: number[]): Histogram {
    const registers = [this.registry];
    return new Histogram({ name: `glovebox_${name}_duration_seconds`, help, labelNames, buckets, registers });
  }
}
