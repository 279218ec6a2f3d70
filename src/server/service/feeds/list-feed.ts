// The live stream of the list. A viewer who is slow gets only the latest word on each conversation.
import type { ListFrame, Summary } from '../../../api/conversations.js';
import { Bell } from './bell.js';

interface Viewer {
  due: Set<string>;
  bell: Bell;
}

/** A busy conversation changes many times a second, and a list need not. */
const GATHER_MS = 100;

export class ListFeed {
  readonly #summaryOf: (id: string) => Promise<Summary | undefined>;
  readonly #viewers = new Set<Viewer>();

  constructor(summaryOf: (id: string) => Promise<Summary | undefined>) {
    this.#summaryOf = summaryOf;
  }

  get isWatched(): boolean {
    return this.#viewers.size > 0;
  }

  changed(id: string): void {
    for (const { due, bell } of this.#viewers) {
      due.add(id);
      bell.ring();
    }
  }

  /** `maySee` says which conversations the viewer is told of. Default: all. */
  async *watch(signal: AbortSignal, maySee?: (id: string) => Promise<boolean>): AsyncGenerator<ListFrame[]> {
    const viewer: Viewer = { due: new Set(), bell: new Bell() };
    this.#viewers.add(viewer);
    signal.addEventListener('abort', viewer.bell.ring);
    try {
      yield [{ kind: 'live' }];
      while (!signal.aborted) {
        if (!(await viewer.bell.wait())) yield [{ kind: 'ping' }];
        await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
        const ids = signal.aborted ? [] : [...viewer.due];
        viewer.due.clear();
        const frames = (
          await Promise.all(ids.map(async (id) => (!maySee || (await maySee(id)) ? this.#framesOf(id) : [])))
        ).flat();
        if (frames.length > 0) yield frames;
      }
    } finally {
      signal.removeEventListener('abort', viewer.bell.ring);
      this.#viewers.delete(viewer);
    }
  }

  /** As in the list itself, sub-agents are left out. */
  async #framesOf(id: string): Promise<ListFrame[]> {
    const conversation = await this.#summaryOf(id);
    if (conversation?.parent) return [];
    return [conversation ? { kind: 'changed', conversation } : { kind: 'deleted', id }];
  }
}
