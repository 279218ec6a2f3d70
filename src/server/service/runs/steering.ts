// Starts conversations and steers them. One that is open in another process is steered through its inbox.
import { randomBytes } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type * as Api from '../../../api/conversations.js';
import type { Flags } from '../../../api/setup.js';
import { policyFrom } from '../../../choices/assemble.js';
import { fromPolicy, override } from '../../../choices/choices.js';
import { DEMO_MODEL, DEMO_TASK, DEMO_VERIFY } from '../../../choices/demo-model.js';
import { type Choices, GROUPS } from '../../../choices/options.js';
import { faultInImages } from '../../../conversation/calls/pictures.js';
import { Conversation } from '../../../conversation/conversation.js';
import type { Home } from '../../../conversation/home.js';
import { checkMessage } from '../../../conversation/message.js';
import { resolveParts } from '../../../conversation/parts.js';
import { resolveSettings } from '../../../conversation/settings.js';
import { GloveboxError, UsageError } from '../../../host/errors.js';
import { packageFile } from '../../../host/folders.js';
import { Secrets } from '../../../safety/secrets.js';
import { ApiError } from '../../errors.js';
import { askToLetGo, atAnotherReplica } from '../../replicas/far-owner.js';
import type { Desks } from '../../team/desks.js';
import type { Quotas } from '../../team/quotas.js';
import type { Belongings } from '../settings/belongings.js';
import { type Held, isLeaseTaken, refuseIfOwned } from './held.js';
import { hasMail } from './jobs.js';
import type { Runs } from './runs.js';

const namesIn = (group: string) => (GROUPS[group] ?? []).map(({ name }) => name);
const MODEL_FLAGS = namesIn('Model');
const POLICY_FLAGS = namesIn('Approvals').filter((name) => name !== 'confirm-model');
const namesPolicy = (flags: Flags) => POLICY_FLAGS.some((name) => name in flags);
const MAX_CHANGES = 100;
const STEERING_FLAGS = [...POLICY_FLAGS, 'plan'];

/** Any other setting could reach more of the owner's folders, secrets and models than they have shared. */
export function needToChange(flags: Flags): 'steer' | 'own' {
  return Object.keys(flags).every((name) => STEERING_FLAGS.includes(name)) ? 'steer' : 'own';
}

export interface Starter {
  /** A user's name. Default: the operator. */
  owner?: string;
  belongings?: Belongings;
  /** The operator's own choices, which pass no check of a request's. */
  granted?: Choices;
}

interface Parts {
  home: Home;
  held: Held;
  runs: Runs;
  desks: Desks;
  quotas: Quotas;
  onChange(id: string): void;
}

export class Steering {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Gives the id. */
  async start(
    { settings = {}, message, run = true }: Api.Start,
    { owner, belongings, granted = {} }: Starter = {},
  ): Promise<string> {
    const { desks, quotas, held, runs } = this.#parts;
    if (message) checked(message);
    runs.checkRoom();
    const { user, assembly, version } = await desks.of(owner);
    const options = await assembly.options(override(assembly.forNew(settings), granted), undefined, belongings);
    await quotas.admitConversations(user, 1, Boolean(message && run));
    const conversation = await Conversation.startWith(options, async (id) => {
      await desks.give(id, user);
      await desks.belongings.keep(id, belongings);
    });
    const { id } = await held.adopt(conversation, version);
    if (message) await this.send(id, { ...message, run });
    return id;
  }

  async demo(owner?: string): Promise<string> {
    const { projects } = await this.#parts.desks.of(owner);
    const workspace = projects.freshBeside(join(projects.top, 'glovebox-demo'));
    await cp(packageFile('demo'), workspace, { recursive: true });
    const unneeded = {
      'fallback-model': 'none',
      'confirm-model': 'none',
      'condenser-model': 'none',
      'media-model': 'none',
    };
    const settings = { workspace, agent: 'codeact', model: DEMO_MODEL, verify: DEMO_VERIFY, ...unneeded };
    return this.start({ settings, message: { text: DEMO_TASK } }, { owner });
  }

  send(id: string, { run = true, ...message }: Api.Send): Promise<void> {
    const { home, held, runs } = this.#parts;
    const { text, images } = checked(message);
    return this.#steerToRun(id, run, async (isElsewhere) => {
      if (isElsewhere && !message.files?.length) {
        await home.send(id, text, { images });
        return run ? runs.requestElsewhere(id) : undefined;
      }
      if (run) runs.checkRoom();
      const conversation = await held.open(id);
      const paths = await attach(conversation, message.files ?? []);
      const note = paths.length > 0 ? `\n\nAttached:\n${paths.join('\n')}` : '';
      await conversation.send(text + note, { images });
      if (run) await runs.request(id);
    });
  }

  run(id: string, { stopSandbox }: Api.Run, { isSequel = false } = {}): Promise<void> {
    const { home, held, runs } = this.#parts;
    return this.#steerToRun(id, true, async (isElsewhere) => {
      const isAtReplica = isElsewhere && (await atAnotherReplica(home.store, id));
      // What would keep it from starting is told now, to whoever asks.
      if (!isAtReplica && !runs.stateOf(id)) await held.openFresh(id);
      const hasTask = (await home.store.read(id, { type: 'message', limit: 1 })).length > 0;
      if (!hasTask && !(await hasMail(home, id))) throw new UsageError('There is no task yet. Send a message first.');
      const how = { stopSandbox, isSequel: isSequel || (await home.find(id)).status === 'waiting' };
      await (isAtReplica ? runs.requestElsewhere(id, how) : runs.request(id, how));
    });
  }

  answer(id: string, { approved, reason, request: seq, run = true }: Api.Answer): Promise<void> {
    const { home, held, runs } = this.#parts;
    return this.#steerToRun(id, run, async (isElsewhere) => {
      const request = await home.request(id);
      const isAnswered = (await home.store.inbox(id)).some(
        (post) => post.type === 'answer' && post.request === request?.seq,
      );
      if (!request || isAnswered || (seq !== undefined && seq !== request.seq)) {
        throw new ApiError(
          'conflict',
          'That action does not wait for an answer. Look at where the conversation stands.',
        );
      }
      if (isElsewhere) {
        await home.answer(id, { approved, reason }, request);
        return run ? runs.requestElsewhere(id, { isSequel: true }) : undefined;
      }
      if (run) runs.checkRoom();
      const conversation = await held.open(id);
      await (approved ? conversation.approve(request) : conversation.reject(reason, request));
      // Else every approval would give the agent a fresh budget.
      if (run) await runs.request(id, { isSequel: true });
    });
  }

  pause(id: string): Promise<void> {
    const { home, runs } = this.#parts;
    return this.#steer(id, (isElsewhere) => (isElsewhere ? home.pause(id) : runs.pause(id)));
  }

  /** A run of this server's has ended when this returns. */
  async stop(id: string): Promise<void> {
    const { home, runs } = this.#parts;
    // Not in turn, so that it never waits behind something slow.
    await runs.stop(id).ended;
    if (await this.#isElsewhere(id)) await home.stop(id);
  }

  /** Ends its sandbox now, and lets another process take it. */
  close(id: string): Promise<void> {
    return this.whileClosed(id, async () => {});
  }

  /** With `run`, an action that waits is judged again if the policy has changed. */
  configure(id: string, flags: Flags, { run = false } = {}): Promise<void> {
    return this.#steer(id, async (isElsewhere) => {
      await this.#change(id, flags, isElsewhere);
      if (!run || !namesPolicy(flags)) return;
      const { home, runs, quotas } = this.#parts;
      const judge = () => runs.judgeAgain(id);
      await ((await home.find(id)).status === 'waiting' ? quotas.admitRun(id, judge) : judge());
    });
  }

  /** For new secrets. The sandbox starts again with them, after the step that is under way. */
  async changeBelongings(id: string, own: Belongings): Promise<void> {
    const { belongings } = this.#parts.desks;
    const earlier = await belongings.of(id);
    const { names } = new Secrets(own.secrets);
    await belongings.keep(id, own);
    await this.configure(id, { secret: names }).catch(async (error: unknown) => {
      await belongings.keep(id, earlier);
      throw error;
    });
  }

  /** Between runs, and in turn. A change of model alone leaves the sandbox's processes running. */
  async apply(id: string, changes: Flags[]): Promise<Conversation> {
    const { held, desks } = this.#parts;
    const open = held.get(id);
    const isModelOnly = changes.flatMap(Object.keys).every((name) => MODEL_FLAGS.includes(name));
    if (!open?.settings.model || !isModelOnly) return held.reopen(id, changes);
    const { assembly } = await desks.ofConversation(id);
    const choices = assembly.forStored(open.settings, changes);
    open.setAgent((await assembly.options(choices, open.settings, await desks.belongings.of(id))).agent);
    await open.settle();
    return open;
  }

  /** No run starts meanwhile. Its sandbox may be up. */
  whileResting<Value>(id: string, work: () => Promise<Value>): Promise<Value> {
    const { home, held, runs } = this.#parts;
    return this.#steer(id, async () => {
      if (await runs.isOwed(id)) throw new ApiError('conflict', `${id} is running or queued. Stop or pause it first.`);
      if (!held.get(id)) await refuseIfOwned(home, id);
      return work();
    });
  }

  /** For what needs the lease itself. */
  async whileClosed<Value>(id: string, work: () => Promise<Value>): Promise<Value> {
    await askToLetGo(this.#parts.home.store, id);
    return this.whileResting(id, () => this.#parts.held.close(id).then(work));
  }

  async delete(id: string, force: boolean | undefined): Promise<void> {
    await this.#parts.runs.stop(id).ended;
    await this.whileClosed(id, () => this.#parts.home.delete(id, { force }));
    await this.#parts.desks.unlist(id);
  }

  async #change(id: string, flags: Flags, isElsewhere: boolean): Promise<void> {
    const { home, held, runs, desks } = this.#parts;
    const { assembly } = await desks.ofConversation(id);
    const earlier = await home.settings(id);
    const pending = runs.changesOf(id);
    if (pending.length >= MAX_CHANGES) throw new ApiError('rate_limited', 'Wait for the earlier changes to hold.');
    if (earlier && Object.keys(flags).every((name) => POLICY_FLAGS.includes(name))) {
      const posted = (await home.store.inbox(id)).findLast((post) => post.type === 'confirmation');
      const policy = policyFrom(override(fromPolicy(posted?.policy ?? earlier.confirmation), assembly.read(flags)));
      await (isElsewhere ? home.setConfirmation(id, policy) : (await held.open(id)).setConfirmation(policy));
      // Else an older policy, which waits for the end of the step among other changes, would have the last word.
      if (pending.some(namesPolicy)) await runs.changeLater(id, flags);
      return;
    }
    // Tried out now, while there is someone to tell what is wrong.
    const choices = assembly.forStored(earlier, [...pending, flags]);
    const options = await assembly.options(choices, earlier, await desks.belongings.of(id));
    const env = options.env ?? home.env;
    resolveSettings(options, resolveParts(options, earlier, env), earlier, env);
    if (!(await runs.changeLater(id, flags))) await this.apply(id, [flags]);
  }

  #steer<Value>(id: string, work: (isElsewhere: boolean) => Promise<Value>): Promise<Value> {
    const { held, runs, onChange } = this.#parts;
    const inTurn = async () => {
      if (await this.#isElsewhere(id)) return work(true);
      // A worker may take it from the queue just now.
      return work(false).catch((error: unknown) =>
        runs.peers && isLeaseTaken(error) ? work(true) : Promise.reject(error),
      );
    };
    return held.inTurn(id, inTurn).finally(() => onChange(id));
  }

  /** With `run`, the owner's quotas must have room for one. */
  #steerToRun<Value>(id: string, run: boolean, work: (isElsewhere: boolean) => Promise<Value>): Promise<Value> {
    const { quotas } = this.#parts;
    return this.#steer(id, (isElsewhere) => (run ? quotas.admitRun(id, () => work(isElsewhere)) : work(isElsewhere)));
  }

  async #isElsewhere(id: string): Promise<boolean> {
    const { home, held } = this.#parts;
    return (await home.find(id)).isOwned && !held.get(id);
  }
}

export function checked({ text, images = [] }: Api.Message): { text: string; images: Buffer[] } {
  const decoded = images.map((image) => Buffer.from(image, 'base64'));
  const fault = faultInImages(decoded);
  if (fault) throw new UsageError(fault);
  return { text: checkMessage(text), images: decoded };
}

/** In the sandbox's own home, where they last and are no part of the changes. Gives their paths. */
async function attach({ sandbox }: Conversation, files: NonNullable<Api.Message['files']>): Promise<string[]> {
  if (files.length === 0) return [];
  const { stdout: home } = await sandbox.exec(['sh', '-c', 'printf %s "$HOME"']);
  if (!home.startsWith('/'))
    throw new GloveboxError('The sandbox has no home folder for the files. Send text instead.');
  const paths: string[] = [];
  for (const { name, content } of files) {
    const plain = name.replace(/[/\\\p{C}]/gu, '_').replace(/^\.+$/, '_');
    const path = `${home}/attachments/${randomBytes(3).toString('hex')}/${plain}`;
    await sandbox.files.write(path, Buffer.from(content, 'base64'));
    paths.push(path);
  }
  return paths;
}
