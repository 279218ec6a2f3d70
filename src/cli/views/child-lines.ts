// What sub-agents do, one line an action, within the account of their parent. `glovebox log CHILD` has the rest.
import { titleOf } from '../../events/action-text.js';
import type { Event } from '../../events/events.js';
import { shorten } from '../../host/text.js';
import type { Style } from '../output.js';

const LINE_CHARACTERS = 160;

export class ChildLines {
  #print: (text: string, style: Style) => void;
  #agents = new Map<string, string>();
  /** While a question is open, so that no other action comes to stand between it and its prompt. */
  #held: { callId: string; lines: [string, Style][] } | undefined;

  constructor(print: (text: string, style: Style) => void) {
    this.#print = print;
  }

  /** An event of the parent's own log. */
  addOwn(event: Event): void {
    if (event.type === 'child_started') this.#started(event);
    if (event.type === 'approval_requested') this.#held = { callId: event.callId, lines: this.#held?.lines ?? [] };
    const isSettled = ['approval', 'approval_withdrawn', 'observation'].includes(event.type);
    if (event.type !== 'run_ended' && !(isSettled && 'callId' in event && event.callId === this.#held?.callId)) return;
    for (const line of this.#held?.lines ?? []) this.#print(...line);
    this.#held = undefined;
  }

  add(event: Event): void {
    const { conversation } = event;
    if (event.type === 'child_started') this.#started(event);
    if (event.type === 'action') this.#show(conversation, titleOf(event.action), 'dim');
    if (event.type === 'warning') this.#show(conversation, `! ${event.text}`, 'yellow');
    if (event.type === 'network_refused')
      this.#show(conversation, `! Refused a connection to ${event.host}:${event.port}.`, 'yellow');
  }

  #started({ child, agent }: { child: string; agent: string }): void {
    this.#agents.set(child, agent);
    this.#show(child, `works in conversation ${child}`, 'dim');
  }

  #show(child: string, text: string, style: Style): void {
    const name = `${this.#agents.get(child) ?? 'sub-agent'} ${child.slice(0, 4)}`;
    const oneLine = text.replace(/\s+/g, ' ');
    const line = `  ↳ ${name}: ${style === 'dim' ? shorten(oneLine, LINE_CHARACTERS) : oneLine}`;
    if (this.#held) this.#held.lines.push([line, style]);
    else this.#print(line, style);
  }
}
