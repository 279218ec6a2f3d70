// Runs an automation's conversations in this process, with its environment and its config file.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { conversationOptions } from '../choices/assemble.js';
import { gatherChoices, override } from '../choices/choices.js';
import type { Choices } from '../choices/options.js';
import type { UserMessage } from '../choices/text-file.js';
import { checkApart } from '../conversation/attempts/check.js';
import { Conversation } from '../conversation/conversation.js';
import type { Home } from '../conversation/home.js';
import type { Event } from '../events/events.js';
import { UsageError } from '../host/errors.js';
import { type Environment, homeFolder } from '../host/folders.js';
import type { AutomationsOptions } from './automations.js';
import type { Definition } from './definition/file.js';
import type { Author, Changes, Runner, RunRequest } from './runner.js';

export class LocalRunner implements Runner {
  readonly home: Home;
  readonly now = Date.now;
  readonly #options: AutomationsOptions;
  readonly #open = new Map<string, Conversation>();

  constructor(home: Home, options: AutomationsOptions) {
    this.home = home;
    this.#options = options;
  }

  /** Not in the state folder, which no sandbox may see. */
  async clones(): Promise<string> {
    const { env } = this.home;
    return join(env.PROJECTS_PATH || homeFolder(env), 'glovebox-clones');
  }

  async check({ choices: { workspace, sandbox }, at }: Definition, { folder }: Author): Promise<void> {
    if (!folder || !workspace || workspace.startsWith('~') || sandbox === 'remote') return;
    if (statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) return;
    throw new UsageError(`${at('workspace')} ${workspace} is not a folder. A relative path starts at the file.`);
  }

  async choices(file: Definition, { folder }: Author): Promise<Choices> {
    // Here it would get this user's variables and files, which the server keeps from it.
    if (!folder) throw new UsageError(`${file.name} was written through the API, so only a server runs it.`);
    const place = file.choices.workspace ? { workspace: [file.choices.workspace] } : {};
    return override(await gatherChoices(place), file.choices);
  }

  async secret(name: string, { folder }: Author): Promise<string | undefined> {
    return folder ? this.home.env[name] : undefined;
  }

  forgeEnvironment(): Environment {
    return this.home.env;
  }

  async start(file: Definition, author: Author, changes: Changes): Promise<string> {
    const options = conversationOptions({ ...(await this.choices(file, author)), ...changes });
    if (file.attempts) checkApart({ ...options, env: this.home.env });
    const conversation = this.#keep(await Conversation.start({ ...options, env: this.home.env }));
    await conversation.settle();
    return conversation.id;
  }

  async send(id: string, { text, images }: UserMessage): Promise<void> {
    await (this.#open.get(id)?.send(text, { images }) ?? this.home.send(id, text, { images }));
  }

  async run(id: string, { file, author, budget, signal, isSequel }: RunRequest): Promise<void> {
    const sequelAfter = isSequel ? await secondsSoFar(this.home, id) : undefined;
    const conversation = this.#open.get(id) ?? (await this.#resume(id, file, author, budget));
    try {
      await conversation.run({ signal, stopSandbox: true, sequelAfter });
    } finally {
      await this.close(id);
    }
  }

  async stop(id: string): Promise<void> {
    if (await this.isBusy(id)) await this.home.stop(id);
  }

  async isBusy(id: string): Promise<boolean> {
    const { status, isOwned } = await this.home.find(id);
    return status === 'running' && isOwned;
  }

  async close(id: string): Promise<void> {
    await this.#open.get(id)?.close();
    this.#open.delete(id);
  }

  async closeAll(): Promise<void> {
    for (const id of this.#open.keys()) await this.close(id);
  }

  apply(id: string): Promise<unknown> {
    return this.home.apply(id);
  }

  isPassing(): boolean {
    return false;
  }

  logUrl(): undefined {
    return undefined;
  }

  redact(text: string): string {
    return text;
  }

  report = (error: unknown): void => this.#options.onFault?.(error);

  async #resume(id: string, file: Definition, author: Author, budget: number | undefined): Promise<Conversation> {
    const { workspace, mode } = (await this.home.settings(id)) ?? {};
    const choices = { ...(await this.choices(file, author)), workspace, mode, ...(budget && { budget }) };
    return this.#keep(await Conversation.resume(id, { ...conversationOptions(choices), env: this.home.env }));
  }

  #keep(conversation: Conversation): Conversation {
    this.#open.set(conversation.id, conversation);
    this.#options.onConversation?.(conversation);
    return conversation;
  }
}

/** Of a run that was cut off: from its start to its last event. */
async function secondsSoFar({ store }: Home, id: string): Promise<number> {
  const newest = async (query: { type?: Event['type'] }) =>
    (await store.read(id, { ...query, newestFirst: true, limit: 1 }))[0];
  const [started, last] = [await newest({ type: 'run_started' }), await newest({})];
  if (last?.type === 'run_ended' && last.seconds !== undefined) return last.seconds;
  return Math.max(0, Date.parse(last?.time ?? '') - Date.parse(started?.time ?? '') || 0) / 1000;
}
