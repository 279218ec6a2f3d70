// What the network tells the log and the model. It outlasts a restart of the sandbox, so no loop can flood either.
import type { BodyOf } from '../../events/events.js';
import { counted, withCommas } from '../../host/text.js';

/** For each type of event: this many different ones, and as many repeats. A loop on one host thus hides no other. */
const MAX_EVENTS = 1000;
const MAX_USES = 10_000;
const MAX_TOLD = 5;
const MAX_TOLD_CHARACTERS = 400;

type Bounded = BodyOf<'network_allowed' | 'network_refused' | 'network_credential_refused'>;
export type NetworkEvent = Bounded | BodyOf<'network_credential_used' | 'network_port_published' | 'warning'>;

export class Journal {
  /** The host's port for each published port of the sandbox, so that a restart takes the same one. */
  readonly hostPorts = new Map<number, number>();
  #report: (event: NetworkEvent) => void;
  #seen = new Set<string>();
  #counts = new Map<string, number>();
  #told = new Set<string>();
  #untold = 0;

  constructor(report: (event: NetworkEvent) => void) {
    this.#report = report;
  }

  record(event: Bounded): void {
    const key = JSON.stringify(event);
    const isNew = !this.#seen.has(key);
    if (!isNew && event.type === 'network_allowed') return;
    const kind = `${isNew ? 'different' : 'repeated'} ${event.type} events`;
    const count = this.#count(kind);
    if (count <= MAX_EVENTS) {
      this.#seen.add(key);
      this.#report(event);
    } else if (count === MAX_EVENTS + 1) {
      const text = `The log has ${withCommas(MAX_EVENTS)} ${kind}, and leaves out any more. The policy still holds.`;
      this.#report({ type: 'warning', text });
    }
  }

  /** False if the log takes no more. The credential must then not be used, so that every use is on record. */
  recordUse(url: string, action: string): boolean {
    if (this.#count('uses') > MAX_USES) return false;
    this.#report({ type: 'network_credential_used', url, action });
    return true;
  }

  recordPort(port: number, hostPort: number): void {
    if (this.hostPorts.get(port) !== hostPort) this.#report({ type: 'network_port_published', port, hostPort });
    this.hostPorts.set(port, hostPort);
  }

  tellModel(failure: string): void {
    const text = failure.slice(0, MAX_TOLD_CHARACTERS);
    if (this.#told.size < MAX_TOLD || this.#told.has(text)) this.#told.add(text);
    else this.#untold += 1;
  }

  /** Why connections failed since the last call. */
  takeFailures(): string[] {
    const failures = [...this.#told];
    if (this.#untold > 0) failures.push(`${counted(this.#untold, 'more connection')} failed.`);
    this.#told.clear();
    this.#untold = 0;
    return failures;
  }

  #count(kind: string): number {
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    return count;
  }
}
