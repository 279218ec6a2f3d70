// Glovebox's state folder, and all that can be done to a conversation without owning it.
import type { ConfirmationPolicy } from '../events/confirmation.js';
import type { Event, EventOf } from '../events/events.js';
import type { Settings } from '../events/settings.js';
import { GloveboxError, messageOf, UsageError } from '../host/errors.js';
import { type Environment, privateFolderOf, stateFolder } from '../host/folders.js';
import { checkPolicy } from '../safety/policy.js';
import { isMaskable, Secrets } from '../safety/secrets.js';
import { removePrivateFolder } from '../sandbox/mounts/private-folder.js';
import { DEFAULT_SANDBOX } from '../sandbox/settings.js';
import { openStore } from '../store/open.js';
import type { Post, Store, Summary } from '../store/store.js';
import { damagedEvent } from '../store/stored-event.js';
import type { Change } from '../workspace/checkpoints.js';
import type { Standings } from './attempts/standings.js';
import { type Answer, type ApprovalRequest, checkAnswer } from './calls/approval.js';
import { faultInImages } from './calls/pictures.js';
import { refuseChild } from './delegation/lineage.js';
import { addCharge, type Metrics, NO_METRICS } from './folds/metrics.js';
import { checkMessage } from './message.js';
import type { Applied, ApplyOptions } from './past/apply.js';
import type { ExportOptions, ImportOptions } from './past/archive.js';
import type { Branched } from './past/branch.js';
import type { Copy } from './past/copy.js';
import type { DiffOptions, Range } from './past/diff.js';
import type { ForkOptions } from './past/fork.js';
import type { GcOptions, Reclaimed } from './past/gc.js';
import type { Replay, ReplayOptions } from './past/replay.js';
import type { RewindOptions, RewindPlan } from './past/rewind.js';

const PAGE_SIZE = 1000;
/** Any of these after a request for approval, unless it is about another call, means that it is no longer open. */
const SETTLES: readonly Event['type'][] = ['approval', 'approval_withdrawn', 'action', 'observation', 'rewound'];

export interface MessageOptions {
  /** PNG, JPEG, GIF or WebP: up to 20, of 10 MB each. */
  images?: readonly Uint8Array[];
}

export class Home implements AsyncDisposable {
  readonly folder: string;
  /** @internal */
  readonly store: Store;
  /** @internal */
  readonly env: Environment;

  private constructor(folder: string, store: Store, env: Environment) {
    this.env = { ...env, GLOVEBOX_HOME: folder };
    this.folder = folder;
    this.store = store;
  }

  /** Opens the folder that GLOVEBOX_HOME names, by default `glovebox` in the XDG data folder. */
  static async open({ env = process.env }: { env?: Environment } = {}): Promise<Home> {
    const folder = stateFolder(env);
    return new Home(folder, await openStore(folder, env), env);
  }

  /** Most recently active first. Sub-agents are listed only under their `parent`. */
  async list({ limit = 100, parent }: { limit?: number; parent?: string } = {}): Promise<Summary[]> {
    return this.store.list({ limit, parent: parent === undefined ? null : (await this.find(parent)).id });
  }

  /** Here and below, any unambiguous start of an id will do. */
  async find(id: string): Promise<Summary> {
    const idPrefix = id.trim().toLowerCase();
    const [first, second] = idPrefix ? await this.store.list({ idPrefix, limit: 2 }) : [];
    if (!first) throw new UsageError(`There is no conversation "${id}". \`glovebox list\` shows those that exist.`);
    if (second) throw new UsageError(`"${id}" could mean ${first.id} or ${second.id}. Give more of the id.`);
    return first;
  }

  /** The log as it stands, in order and with no gap: an event that is lost comes as a stub. */
  async *events(id: string, { after = 0 }: { after?: number } = {}): AsyncGenerator<Event> {
    const { id: conversation, lastSeq } = await this.find(id);
    for (let seq = after; seq < lastSeq; ) {
      const before = Math.min(seq + PAGE_SIZE, lastSeq) + 1;
      for (const event of await this.store.read(conversation, { after: seq, before, limit: PAGE_SIZE })) {
        while (++seq < event.seq) yield damagedEvent(conversation, seq);
        yield event;
      }
      while (seq + 1 < before) yield damagedEvent(conversation, ++seq);
    }
  }

  /** @internal */
  async eventsOfType<Type extends Event['type']>(id: string, type: Type): Promise<EventOf<Type>[]> {
    const events = await this.store.read(id, { type, limit: Number.MAX_SAFE_INTEGER });
    return events.filter((event): event is EventOf<Type> => event.type === type);
  }

  /** @internal Those that it has ever had, as far as this process has their values. */
  async secretsOf(id: string): Promise<Secrets> {
    const events = await this.eventsOfType((await this.find(id)).id, 'settings');
    const names = events.flatMap(({ settings }) => settings.secrets);
    const values = names.map((name) => [name, this.env[name] ?? ''] as const);
    return new Secrets(Object.fromEntries(values.filter(([name, value]) => isMaskable(name, value))));
  }

  /** Of all runs together. Each `reply` and `model_call` event has its own usage and cost. */
  async metrics(id: string): Promise<Metrics> {
    let metrics = NO_METRICS;
    for await (const event of this.events(id)) {
      if (event.type === 'reply' || event.type === 'model_call') metrics = addCharge(metrics, event);
    }
    return metrics;
  }

  /** The action that waits for an answer, if one does. */
  async request(id: string): Promise<ApprovalRequest | undefined> {
    const { id: conversation } = await this.find(id);
    const [request] = await this.store.read(conversation, { type: 'approval_requested', newestFirst: true, limit: 1 });
    if (request?.type !== 'approval_requested') return undefined;
    for await (const event of this.events(conversation, { after: request.seq })) {
      const isOfAnother = 'callId' in event && event.callId !== request.callId;
      if (SETTLES.includes(event.type) && !isOfAnother) return undefined;
    }
    return request;
  }

  /** The settings in force. Undefined if their event cannot be read. */
  async settings(id: string): Promise<Settings | undefined> {
    const [event] = await this.store.read((await this.find(id)).id, { type: 'settings', newestFirst: true, limit: 1 });
    return event?.type === 'settings' ? event.settings : undefined;
  }

  /** A large payload that an event names by its hash. */
  async blob(id: string, hash: string): Promise<Uint8Array | undefined> {
    return this.store.getBlob((await this.find(id)).id, hash);
  }

  /** The agent gets the message before its next step, in this run or the next. It is durable when this returns. */
  async send(id: string, text: string, { images = [] }: MessageOptions = {}): Promise<void> {
    const fault = faultInImages(images);
    if (fault) throw new UsageError(fault);
    const summary = await this.find(id);
    if (!summary.isOwned) refuseChild(summary, 'Write to');
    // The owner masks it too, but the inbox is on disk before that.
    const secrets = await this.secretsOf(id);
    const encoded = images.map((bytes) => Buffer.from(bytes).toString('base64'));
    await this.#post(id, { type: 'message', text: secrets.mask(checkMessage(text)), images: encoded });
  }

  /**
   * Answers the action that waits, for the run that is under way or for the next, and returns it.
   * With `seq`, only if it is still that request.
   */
  async answer(id: string, answer: boolean | Answer, { seq }: { seq?: number } = {}): Promise<ApprovalRequest> {
    refuseChild(await this.find(id), 'Answer');
    const request = await this.request(id);
    if (!request || (seq !== undefined && seq !== request.seq)) {
      const which = seq === undefined ? 'No action' : `The action of event ${seq} no longer`;
      throw new UsageError(`${which} waits for an answer in ${id}. \`glovebox log ${id}\` shows where it stands.`);
    }
    const { approved, reason } = checkAnswer(answer);
    const masked = reason && (await this.secretsOf(id)).mask(reason);
    await this.#post(id, { type: 'answer', request: request.seq, approved, reason: masked });
    return request;
  }

  /** Holds from the next action on, in this run or the next. */
  async setConfirmation(id: string, policy: ConfirmationPolicy): Promise<void> {
    refuseChild(await this.find(id), 'Set the policy of');
    await this.#post(id, { type: 'confirmation', policy: checkPolicy(policy) });
  }

  /** Asks the run that is under way to end once its current step is done. */
  pause(id: string): Promise<void> {
    return this.#post(id, { type: 'pause' });
  }

  /** Asks the run that is under way, in whichever process, to stop. */
  stop(id: string): Promise<void> {
    return this.#post(id, { type: 'stop' });
  }

  /** The files that differ between two checkpoints, by default the first and the last. */
  async changes(id: string, range: Range = {}): Promise<Change[]> {
    return (await import('./past/diff.js')).changes(this, id, range);
  }

  /** The same as a unified diff. */
  async *diff(id: string, options: DiffOptions = {}): AsyncGenerator<Uint8Array> {
    yield* (await import('./past/diff.js')).diff(this, id, options);
  }

  /** Brings the changes of an overlay or a clone into the workspace, or on a conflict none. Refused while it has an owner. */
  async apply(id: string, options: ApplyOptions = {}): Promise<Applied> {
    return (await import('./past/apply.js')).apply(this, id, options);
  }

  /** Commits the agent's changes on top of HEAD, as a new local branch. No file, nor the index, nor HEAD changes. */
  async branch(id: string, name: string): Promise<Branched> {
    return (await import('./past/branch.js')).branch(this, id, name);
  }

  /** How the attempts stand, of which this conversation is one. */
  async attempts(id: string): Promise<Standings> {
    const { requireSet, standingsOf } = await import('./attempts/standings.js');
    return standingsOf(this, (await requireSet(this, id)).ids);
  }

  /** Takes files and conversation back to just after the event `to`. Refused while it has an owner. */
  async rewind(id: string, to: number, options: RewindOptions = {}): Promise<RewindPlan | undefined> {
    return (await import('./past/rewind.js')).rewind(this, id, to, options);
  }

  async fork(id: string, options: ForkOptions = {}): Promise<Copy> {
    return (await import('./past/fork.js')).fork(this, id, options);
  }

  async replay(id: string, options: ReplayOptions): Promise<Replay> {
    return (await import('./past/replay.js')).replay(this, id, options);
  }

  async *export(id: string, options: ExportOptions = {}): AsyncGenerator<Uint8Array> {
    yield* (await import('./past/archive.js')).exportConversation(this, id, options);
  }

  async import(bytes: AsyncIterable<Uint8Array>, options: ImportOptions = {}): Promise<Copy> {
    return (await import('./past/archive.js')).importConversation(this, bytes, options);
  }

  /** Removes the log and its sub-agents', the checkpoints and the sandbox's folders, and leaves the workspace alone. Refused while it has an owner. */
  async delete(id: string, { force = false }: { force?: boolean } = {}): Promise<void> {
    const summary = await this.find(id);
    refuseChild(summary, 'Delete');
    if (!force && !summary.isOwned) await this.#refuseUnapplied(summary.id);
    const lease = await this.store.acquire(summary.id);
    try {
      const privateFolder = privateFolderOf(summary.id, this.env);
      const { destroySandbox } = await import('../sandbox/reclaim.js');
      const settings = (await this.settings(summary.id))?.sandbox ?? DEFAULT_SANDBOX;
      await destroySandbox({ privateFolder, settings, hostEnv: this.env }, { force }).catch((error: unknown) => {
        if (force) return;
        const advice = 'With --force, the rest is deleted and that part is left behind.';
        throw new GloveboxError(`The sandbox of ${summary.id} could not be removed. ${messageOf(error)} ${advice}`);
      });
      await (await import('./delegation/family.js')).deleteDescendants(this, summary.id, force);
      await (await import('../sandbox/modes/layer.js')).removeOuterLayers(privateFolder);
      await removePrivateFolder(privateFolder);
      // The keys and secrets that a server keeps for it alone.
      await this.store.records.write([{ kind: 'sealed', key: `belongings/${summary.id}`, json: null }]);
      await (await import('./receipts.js')).fillReceipts(this, summary.id);
      await lease.deleteConversation();
    } finally {
      await lease.release();
    }
  }

  /** Frees the space of idle sandboxes, and of images and the like that nothing uses. History stays. */
  async gc(options: GcOptions = {}): Promise<Reclaimed[]> {
    return (await import('./past/gc.js')).gc(this, options);
  }

  close(): Promise<void> {
    return this.store.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #refuseUnapplied(id: string): Promise<void> {
    if (((await this.settings(id))?.mode ?? 'mount') === 'mount') return;
    const refusal = (cause: string) =>
      new GloveboxError(`${cause} See \`glovebox diff ${id}\`, or delete it anyway with --force.`);
    const { changes, conflicts } = await this.apply(id, { dryRun: true }).catch((error: unknown) => {
      throw refusal(`${id} may hold work that has not been applied. ${messageOf(error)}`);
    });
    if (changes.length + conflicts.length > 0) throw refusal(`${id} holds work that has not been applied.`);
  }

  async #post(id: string, post: Post): Promise<void> {
    await this.store.post((await this.find(id)).id, post);
  }
}
