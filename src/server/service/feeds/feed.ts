// The live stream of each conversation. A viewer pulls at its own pace, from a small queue. If that overflows it is
// thrown away, and the viewer reads on from the log. So no viewer holds anyone up, and none misses an event.
import type { Detail, Frame, StreamQuery } from '../../../api/conversations.js';
import type { Delta, Event } from '../../../events/events.js';
import type { Store } from '../../../store/store.js';
import { Bell } from './bell.js';
import { clipped, readPage } from './pages.js';

/** In characters: of one viewer's queue, and of the deltas that are kept for a viewer who joins during a step. */
const MAX_QUEUED = 1_000_000;
const MAX_KEPT = 100_000;
/** Roughly what a frame takes besides its text. */
const OVERHEAD = 50;
const CATCH_UP_PAGE = 100;
/** These hold the whole of what the deltas before them showed, or make them void. */
const ENDS_DELTAS = ['reply', 'observation', 'verification', 'model_retry', 'sandbox_started', 'run_ended'];
const BEGINS_STEP = [...ENDS_DELTAS, 'run_started'];
/** These are frequent, and change nothing in a conversation's state. */
const LEAVES_STATE = /^(action|observation|checkpoint|instructions|network_\w+)$/;

type News = Extract<Frame, { kind: 'event' | 'delta' | 'live' }>;

interface Viewer {
  /** Undefined while it reads from the log. */
  queue: News[] | undefined;
  size: number;
  isStateDue: boolean;
  bell: Bell;
}

interface Channel {
  viewers: Set<Viewer>;
  /** The last event that it has heard of. */
  seq: number;
  /** The event that ended the deltas before these. */
  since: number;
  deltas: Delta[];
  deltaSize: number;
  /** Shared by the viewers. Undefined as its value means that the conversation is gone. */
  state?: Promise<Detail | undefined>;
}

/** The way to viewers and conversations at other replicas. */
export interface FarViewers {
  askFor(ids: string[]): Promise<void>;
  offer(id: string, since: number, delta: Delta): void;
}

export class Feeds {
  far: FarViewers | undefined;
  readonly #store: Store;
  readonly #stateOf: (id: string) => Promise<Detail | undefined>;
  /** For far viewers: by running conversation, the event with which its step began. */
  readonly #steps = new Map<string, number>();
  readonly #channels = new Map<string, Channel>();

  constructor(store: Store, stateOf: (id: string) => Promise<Detail | undefined>) {
    this.#store = store;
    this.#stateOf = stateOf;
  }

  get watched(): string[] {
    return [...this.#channels].flatMap(([id, { viewers }]) => (viewers.size > 0 ? [id] : []));
  }

  event(event: Event): void {
    const channel = this.#channel(event.conversation);
    channel.seq = event.seq;
    if (ENDS_DELTAS.includes(event.type)) endDeltas(channel, event.seq);
    if (event.type === 'run_ended') this.#steps.delete(event.conversation);
    else if (this.far && BEGINS_STEP.includes(event.type)) this.#steps.set(event.conversation, event.seq);
    if (channel.viewers.size > 0) offer(channel, { kind: 'event', event }, JSON.stringify(event).length);
    if (!LEAVES_STATE.test(event.type)) this.changed(event.conversation);
  }

  delta(id: string, delta: Delta): void {
    addDelta(this.#channel(id), delta);
    this.far?.offer(id, this.#steps.get(id) ?? 0, delta);
  }

  /** From the replica that runs it. It may overtake the event `since`, or lag behind the one that ends it. */
  farDelta(id: string, since: number, delta: Delta): void {
    const channel = this.#channels.get(id);
    if (!channel?.viewers.size || since < channel.since) return;
    if (since > channel.since) {
      endDeltas(channel, since);
      channel.seq = Math.max(channel.seq, since);
      for (const viewer of channel.viewers) viewer.queue = undefined;
    }
    addDelta(channel, delta);
  }

  /** Its state is no longer what the viewers were told. Any events that this process did not see follow from that. */
  changed(id: string): void {
    const channel = this.#channels.get(id);
    if (!channel) return;
    channel.state = undefined;
    for (const viewer of channel.viewers) {
      viewer.isStateDue = true;
      viewer.bell.ring();
    }
    if (channel.viewers.size === 0 && channel.deltas.length === 0) this.#channels.delete(id);
  }

  /** Gives frames in batches, until the signal fires or the conversation is deleted. */
  async *watch(id: string, { after = 0, maxText }: StreamQuery, signal: AbortSignal): AsyncGenerator<Frame[]> {
    const channel = this.#channel(id);
    const viewer: Viewer = { queue: undefined, size: 0, isStateDue: true, bell: new Bell() };
    channel.viewers.add(viewer);
    // It is asked for again every few seconds.
    if (channel.viewers.size === 1) this.far?.askFor([id]).catch(() => {});
    channel.state = undefined;
    signal.addEventListener('abort', viewer.bell.ring);
    let sent = after;
    try {
      while (!signal.aborted) {
        if (viewer.queue?.length) {
          const frames: Frame[] = [];
          viewer.size = 0;
          for (const news of viewer.queue.splice(0)) {
            if (news.kind === 'event' && news.event.seq > sent + 1) viewer.queue = undefined;
            if (!viewer.queue) break;
            if (news.kind !== 'event') frames.push(news);
            else if (news.event.seq > sent) frames.push({ kind: 'event', event: clipped(news.event, maxText) });
            if (news.kind === 'event') sent = Math.max(sent, news.event.seq);
          }
          if (frames.length > 0) yield frames;
        } else if (!viewer.queue || viewer.isStateDue) {
          viewer.isStateDue = false;
          channel.state ??= this.#stateOf(id);
          const state = await channel.state;
          if (!state) return yield [{ kind: 'deleted' }];
          const end = Math.max(state.lastSeq, channel.seq);
          if (viewer.queue && state.lastSeq <= sent) {
            yield [{ kind: 'state', state }];
            continue;
          }
          viewer.isStateDue = true;
          if (viewer.queue?.length) continue;
          if (sent >= end) {
            viewer.queue = [{ kind: 'live' }, ...channel.deltas.map((delta) => ({ kind: 'delta' as const, delta }))];
            continue;
          }
          viewer.queue = undefined;
          const { events } = await readPage(this.#store, id, end, { after: sent, maxText, limit: CATCH_UP_PAGE });
          sent = events.at(-1)?.seq ?? sent;
          endDeltas(channel, events.findLast(({ type }) => ENDS_DELTAS.includes(type))?.seq ?? 0);
          yield events.map((event) => ({ kind: 'event', event }));
        } else if (!(await viewer.bell.wait())) yield [{ kind: 'ping' }];
      }
    } finally {
      signal.removeEventListener('abort', viewer.bell.ring);
      channel.viewers.delete(viewer);
      // Nothing would end the deltas from another replica, now that nobody reads its log.
      if (channel.viewers.size === 0 && this.far && !this.#steps.has(id)) channel.deltas = [];
      if (channel.viewers.size === 0) this.changed(id);
    }
  }

  #channel(id: string): Channel {
    const channel = this.#channels.get(id) ?? { viewers: new Set(), seq: 0, since: 0, deltas: [], deltaSize: 0 };
    this.#channels.set(id, channel);
    return channel;
  }
}

function endDeltas(channel: Channel, seq: number): void {
  if (seq > channel.since) Object.assign(channel, { since: seq, deltas: [], deltaSize: 0 });
}

function addDelta(channel: Channel, delta: Delta): void {
  channel.deltas.push(delta);
  channel.deltaSize += delta.text.length + OVERHEAD;
  while (channel.deltaSize > MAX_KEPT) channel.deltaSize -= (channel.deltas.shift()?.text.length ?? 0) + OVERHEAD;
  offer(channel, { kind: 'delta', delta }, delta.text.length + OVERHEAD);
}

function offer({ viewers }: Channel, news: News, size: number): void {
  for (const viewer of viewers) {
    viewer.size = viewer.queue ? viewer.size + size : 0;
    if (viewer.size > MAX_QUEUED) viewer.queue = undefined;
    viewer.queue?.push(news);
    viewer.bell.ring();
  }
}
