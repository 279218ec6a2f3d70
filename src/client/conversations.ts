// One method for each route under /v1/conversations.
import type * as Api from '../api/conversations.js';
import { pastTheEnd } from '../api/errors.js';
import type { Flags } from '../api/setup.js';
import type { Delta } from '../events/events.js';
import { type Following, follow } from './follow.js';
import { ServerError, type Transport } from './transport.js';

export interface Message {
  text: string;
  /** For the model to see: PNG, JPEG, GIF or WebP. */
  images?: readonly Uint8Array[];
  /** They are put in the sandbox, and the message names their paths. */
  files?: readonly { name: string; content: Uint8Array }[];
}

export interface Watcher extends Api.StreamQuery, Following {
  /** Each event past `after`, once and in order. */
  onEvent?(event: Api.ShownEvent): void;
  onDelta?(delta: Delta): void;
  /** Every event so far has come. Drop the deltas that you hold: those of the step under way come again. */
  onLive?(): void;
  onState?(state: Api.Detail): void;
}

export interface ListWatcher extends Following {
  /** Connected, or connected again: read the list anew. */
  onLive?(): void;
  onChange?(conversation: Api.Summary): void;
  onDelete?(id: string): void;
}

export class Conversations {
  readonly #http: Transport;

  /** @internal */
  constructor(transport: Transport) {
    this.#http = transport;
  }

  /** Most recently active first. */
  list(query: Api.ListQuery = {}, signal?: AbortSignal): Promise<Api.ConversationPage> {
    return this.#http.json('GET', '/conversations', { query, signal });
  }

  /** Tells of each change to the list. Returns a function that stops it. */
  watchList({ onLive, onChange, onDelete, ...following }: ListWatcher): () => void {
    return follow<Api.ListFrame>(this.#http, {
      ...following,
      path: '/stream',
      query: () => ({}),
      probe: (signal) => this.list({ limit: 1 }, signal),
      onFrame(frame) {
        if (frame.kind === 'live') onLive?.();
        if (frame.kind === 'changed') onChange?.(frame.conversation);
        if (frame.kind === 'deleted') onDelete?.(frame.id);
      },
    });
  }

  /** With a message it runs, unless `run` is false. The default workspace is the projects folder. */
  create({ message, ...rest }: Omit<Api.Start, 'message'> & { message?: Message }): Promise<Api.Detail> {
    return this.#http.json('POST', '/conversations', { body: { ...rest, message: message && encoded(message) } });
  }

  /** Several attempts at one task, each a conversation on its own version of the workspace. To keep one, `apply` it. */
  startAttempts({
    message,
    ...rest
  }: Omit<Api.StartAttempts, 'message'> & { message: Message }): Promise<Api.Standings> {
    return this.#http.json('POST', '/attempts', { body: { ...rest, message: encoded(message) } });
  }

  /** How the attempts stand, of which this conversation is one. */
  attempts(id: string): Promise<Api.Standings> {
    return this.#http.json('GET', at(id, 'attempts'));
  }

  /** A scripted model fixes a test in a sample project. It needs no key. */
  demo(): Promise<Api.Detail> {
    return this.#http.json('POST', '/demo');
  }

  get(id: string, signal?: AbortSignal): Promise<Api.Detail> {
    return this.#http.json('GET', at(id), { signal });
  }

  /** Stops it first. With `force`, even if it holds work that has not been applied. */
  async delete(id: string, query: { force?: boolean } = {}): Promise<void> {
    await this.#http.request('DELETE', at(id), { query });
  }

  /** `{ from: 'end' }` is the newest page, and `{ from: 'end', before }` the one before it. */
  events(id: string, query: Api.EventQuery = {}): Promise<Api.EventPage> {
    return this.#http.json('GET', at(id, 'events'), { query });
  }

  /** Follows the log live, and reconnects by itself. Returns a function that stops it. */
  watch(id: string, watcher: Watcher): () => void {
    let { after = 0 } = watcher;
    const stop = follow<Api.Frame>(this.#http, {
      path: at(id, 'stream'),
      query: () => ({ after, maxText: watcher.maxText }),
      probe: async (signal) => {
        const { lastSeq } = await this.get(id, signal);
        if (after > lastSeq) throw new ServerError('conflict', pastTheEnd(after, lastSeq));
      },
      onOffline: watcher.onOffline,
      onError: watcher.onError,
      onFrame(frame) {
        if (frame.kind === 'event') {
          after = frame.event.seq;
          watcher.onEvent?.(frame.event);
        }
        if (frame.kind === 'delta') watcher.onDelta?.(frame.delta);
        if (frame.kind === 'live') watcher.onLive?.();
        if (frame.kind === 'state') watcher.onState?.(frame.state);
        if (frame.kind === 'deleted') {
          stop();
          watcher.onError?.(new ServerError('not_found', `The conversation ${id} has been deleted.`));
        }
      },
    });
    return stop;
  }

  /** A picture or a long result that an event names by its hash, or a part of it. */
  blob(id: string, hash: string, query: { offset?: number; length?: number } = {}): Promise<Blob> {
    return this.#http.blob(at(id, `blobs/${encodeURIComponent(hash)}`), { query });
  }

  /** During a run the agent gets it before its next step. Otherwise it starts a run, unless `run` is false. */
  send(id: string, { run, ...message }: Message & { run?: boolean }): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'messages'), { body: { ...encoded(message), run } });
  }

  /** Starts a run, or queues it, and returns at once. */
  run(id: string, body: Api.Run = {}): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'run'), { body });
  }

  /** Interrupts the run, or takes it out of the queue. */
  stop(id: string): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'stop'));
  }

  /** The run ends once its current step is done. */
  pause(id: string): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'pause'));
  }

  /** Ends its sandbox without waiting for it to be idle, and lets another process take it. Not during a run. */
  close(id: string): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'close'));
  }

  /** Approves or rejects the action that waits. The run goes on, unless `run` is false. */
  answer(id: string, body: Api.Answer): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'answer'), { body });
  }

  /**
   * Such as `{ model }` or `{ confirm: 'risky' }`. During a run, it holds from the next step on. Under a new policy an
   * action that waits is judged again, unless `run` is false.
   */
  configure(id: string, settings: Flags, query: { run?: boolean } = {}): Promise<Api.Detail> {
    return this.#http.json('PATCH', at(id, 'settings'), { body: settings, query });
  }

  metrics(id: string): Promise<Api.Charges> {
    return this.#http.json('GET', at(id, 'metrics'));
  }

  /** Empty before the first checkpoint. */
  async changes(id: string, query: Api.Range = {}): Promise<Api.Change[]> {
    return (await this.#http.json<{ changes: Api.Change[] }>('GET', at(id, 'changes'), { query })).changes;
  }

  /** One file before and after. For one that was renamed, give its `oldPath` too. */
  sides(id: string, query: Api.Range & { path: string; oldPath?: string }): Promise<Api.Sides> {
    return this.#http.json('GET', at(id, 'changes/file'), { query });
  }

  /** A unified diff. With `binary`, the exact bytes that `git apply` takes. */
  patch(id: string, query: Api.Range & { path?: string; binary?: boolean } = {}): Promise<Blob> {
    return this.#http.blob(at(id, 'patch'), { query });
  }

  /** Brings the changes of an overlay or a clone into the workspace. Not during a run. */
  apply(id: string, body: { dryRun?: boolean } = {}): Promise<Api.Applied> {
    return this.#http.json('POST', at(id, 'apply'), { body });
  }

  /** One folder of the workspace. */
  files(id: string, query: Api.FileQuery = {}): Promise<Api.Listing> {
    return this.#http.json('GET', at(id, 'files'), { query });
  }

  file(id: string, query: Api.FileQuery & { path: string }): Promise<Api.FileText> {
    return this.#http.json('GET', at(id, 'files/text'), { query });
  }

  /** A file's bytes, up to 20 MB. */
  download(id: string, query: Api.FileQuery & { path: string }): Promise<Blob> {
    return this.#http.blob(at(id, 'files/bytes'), { query });
  }

  /** With `dryRun`, only the plan. Not during a run. To edit a message, rewind to the event before it and send anew. */
  rewind(id: string, body: Api.Rewind): Promise<Api.RewindPlan> {
    return this.#http.json('POST', at(id, 'rewind'), { body });
  }

  fork(id: string, body: Api.Fork = {}): Promise<Api.Copy> {
    return this.#http.json('POST', at(id, 'fork'), { body });
  }

  /** Repeats its actions in another folder, as a new conversation. Each difference is a warning in that one's log. */
  replay(id: string, body: Api.Replay = {}): Promise<Api.Detail> {
    return this.#http.json('POST', at(id, 'replay'), { body });
  }

  export(id: string, query: { files?: boolean } = {}): Promise<Blob> {
    return this.#http.blob(at(id, 'export'), { query });
  }

  import(archive: Blob, query: { workspace?: string } = {}): Promise<Api.Copy> {
    return this.#http.json('POST', '/imports', { body: archive, query });
  }
}

export function at(id: string, rest?: string): string {
  return `/conversations/${encodeURIComponent(id)}${rest ? `/${rest}` : ''}`;
}

function encoded({ text, images, files }: Message): Api.Message {
  return {
    text,
    images: images?.map(base64),
    files: files?.map(({ name, content }) => ({ name, content: base64(content) })),
  };
}

function base64(bytes: Uint8Array): string {
  let binary = '';
  for (let start = 0; start < bytes.length; start += 8192) {
    binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  }
  return btoa(binary);
}
