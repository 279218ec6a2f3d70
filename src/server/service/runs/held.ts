// The conversations that this server has open, each with its lease and its sandbox. One that has been idle for a while
// is closed, and is opened again when it is next needed.
import { setMaxListeners } from 'node:events';
import type { Flags } from '../../../api/setup.js';
import { Conversation } from '../../../conversation/conversation.js';
import type { Home } from '../../../conversation/home.js';
import { isNamedAgent } from '../../../interop/acp/names.js';
import type { Sandbox } from '../../../sandbox/sandbox.js';
import { InUse } from '../../../store/refusals.js';
import { ApiError } from '../../errors.js';
import type { Desks } from '../../team/desks.js';
import { BROUGHT_AGENT } from '../settings/belongings.js';
import { Turns } from './turns.js';

/** Past this many idle ones, the oldest is closed early. */
const MAX_IDLE = 32;

interface Entry {
  conversation: Conversation;
  /** Of its owner's desk, when its keys and secrets were read. */
  version: string;
  /** Runs and loans. */
  users: number;
  idleSince: number;
  closed: AbortController;
  /** Its sub-agents, at any depth. */
  children: Set<string>;
}

/** A conversation that is not closed as idle until this is disposed. */
export interface Loan extends Disposable {
  conversation: Conversation;
  /** It starts at its first use. */
  sandbox: Sandbox;
  /** Fires if it is closed all the same: for a rewind, a change of settings, a delete, or the server's end. */
  closed: AbortSignal;
}

interface Parts {
  home: Home;
  desks: Desks;
  /** False for a replica that only serves. */
  lendsSandboxes: boolean;
  onOpen(conversation: Conversation): Promise<void>;
  onClose(id: string): void;
}

export class Held {
  readonly #parts: Parts;
  readonly #entries = new Map<string, Entry>();
  readonly #turns = new Turns();
  #isClosed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get(id: string): Conversation | undefined {
    return this.#entries.get(id)?.conversation;
  }

  isChild(id: string): boolean {
    return [...this.#entries.values()].some(({ children }) => children.has(id));
  }

  isInUse(id: string): boolean {
    return (this.#entries.get(id)?.users ?? 0) > 0;
  }

  get ids(): string[] {
    return [...this.#entries.keys()];
  }

  /** Whatever opens, closes or steers one conversation takes turns. `open`, `reopen` and `close` need a turn. */
  inTurn<Value>(id: string, work: () => Promise<Value>): Promise<Value> {
    return this.#turns.take(id, work);
  }

  /** The conversation's live sandbox, for a terminal, a preview or the like: `using loan = await held.borrow(id)`. */
  async borrow(id: string): Promise<Loan> {
    if (!this.#parts.lendsSandboxes) {
      throw new ApiError('unavailable', 'No worker answers for this conversation. Start one, or wait for a takeover.');
    }
    return this.inTurn(id, async () => this.lend(await this.open(id)));
  }

  lend(conversation: Conversation): Loan {
    const entry = this.#entries.get(conversation.id);
    if (entry?.conversation !== conversation) throw new Error(`${conversation.id} is not open.`);
    let isOut = true;
    entry.users++;
    const giveBack = () => {
      if (isOut) entry.users--;
      isOut = false;
      entry.idleSince = performance.now();
    };
    return { conversation, sandbox: conversation.sandbox, closed: entry.closed.signal, [Symbol.dispose]: giveBack };
  }

  async adopt(conversation: Conversation, version: string): Promise<Conversation> {
    if (this.#isClosed) {
      await conversation.close();
      throw new ApiError('unavailable', 'The server is stopping. Try again when it is back.');
    }
    const children = new Set<string>();
    const entry = {
      conversation,
      version,
      users: 0,
      idleSince: performance.now(),
      closed: new AbortController(),
      children,
    };
    setMaxListeners(0, entry.closed.signal);
    conversation.on('child', (event) => children.add(event.conversation));
    this.#entries.set(conversation.id, entry);
    await this.#parts.onOpen(conversation);
    await conversation.settle();
    return conversation;
  }

  async open(id: string): Promise<Conversation> {
    const entry = this.#entries.get(id);
    if (!entry || entry.conversation.isBroken) return this.reopen(id, []);
    // Its sandbox may have yet to start, and another agent may have made a link of one of its folders.
    (await this.#parts.desks.ofConversation(id)).assembly.checkPlace(entry.conversation.settings);
    entry.idleSince = performance.now();
    return entry.conversation;
  }

  /** Before a run: a key or a secret may have been stored since it was opened. */
  async openFresh(id: string): Promise<Conversation> {
    const { version } = await this.#parts.desks.ofConversation(id);
    const entry = this.#entries.get(id);
    const isStale = entry && entry.version !== version && canReopen(entry.conversation);
    return isStale ? this.reopen(id, []) : this.open(id);
  }

  async reopen(id: string, changes: readonly Flags[]): Promise<Conversation> {
    const { home, desks } = this.#parts;
    const { assembly, version } = await desks.ofConversation(id);
    const earlier = await home.settings(id);
    const options = await assembly.options(
      assembly.forStored(earlier, changes),
      earlier,
      await desks.belongings.of(id),
    );
    await this.close(id);
    await refuseIfOwned(home, id);
    return this.adopt(await Conversation.resume(id, options), version);
  }

  async close(id: string): Promise<void> {
    const entry = this.#entries.get(id);
    if (!entry) return;
    entry.closed.abort();
    try {
      await entry.conversation.close();
    } finally {
      this.#entries.delete(id);
      this.#parts.onClose(id);
    }
  }

  /** Unless it is in use. */
  async release(id: string): Promise<void> {
    if (this.#entries.get(id)?.users === 0) await this.close(id);
  }

  /** Those whose lease has passed on, or whose log cannot be written. */
  get broken(): string[] {
    return this.ids.filter((id) => this.get(id)?.isBroken);
  }

  /** Those that have been idle that long, or are too many. */
  overdue(idleSeconds: number): string[] {
    const idle = [...this.#entries.values()].filter(({ users }) => users === 0);
    const newestFirst = idle.sort((one, other) => other.idleSince - one.idleSince);
    return newestFirst
      .filter(({ idleSince }, rank) => rank >= MAX_IDLE || performance.now() - idleSince >= idleSeconds * 1000)
      .map(({ conversation }) => conversation.id);
  }

  async closeAll(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled(this.ids.map((id) => this.close(id)));
    await this.#turns.settled();
  }
}

/** The agent of a replay lives only in memory. */
export function canReopen(conversation: Conversation): boolean {
  return isNamedAgent(conversation.settings.agent) || conversation.settings.agent === BROUGHT_AGENT;
}

class OpenElsewhere extends ApiError {}

/** Whether it failed only because another process had the lease. */
export function isLeaseTaken(error: unknown): boolean {
  return error instanceof OpenElsewhere || error instanceof InUse;
}

export async function refuseIfOwned(home: Home, id: string): Promise<void> {
  if (!(await home.find(id)).isOwned) return;
  throw new OpenElsewhere('conflict', `${id} is open in another process, such as a terminal. End it there first.`);
}
