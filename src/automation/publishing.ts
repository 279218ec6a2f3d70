// Binds the steps from a repository to a pull request or a comment to one run.
import { type Forge, ForgeError } from '../forge/forge.js';
import { openForge } from '../forge/open.js';
import { PRIVATE_HOSTS } from '../host/private-hosts.js';
import { Book } from './book.js';
import type { Definition } from './definition/file.js';
import type { Repository } from './definition/repository.js';
import { discard, type Prepared, type Published, prepare, publish, type Site } from './publish/steps.js';
import type { Run } from './record.js';
import { type Author, type Runner, secretFor } from './runner.js';

export interface Publishing {
  prepare(task: string): Promise<Prepared>;
  publish(conversation: string): Promise<Published>;
  discard(): Promise<void>;
}

const MAX_KEPT = 1000;
/** A forge remembers its rate limit, what has not changed and an App's token, so it is kept from poll to poll. */
const kept = new WeakMap<AbortSignal | Runner, Map<string, Forge>>();

export async function forgeOf(
  { url, kind, token }: Repository,
  author: Author,
  runner: Runner,
  signal?: AbortSignal,
): Promise<Forge> {
  const value = token && (await secretFor(runner, author, token));
  const options = { kind, token: value, env: await runner.forgeEnvironment(author) };
  const forges = kept.get(signal ?? runner) ?? new Map<string, Forge>();
  kept.set(signal ?? runner, forges);
  const key = JSON.stringify([url, options]);
  const forge = forges.get(key) ?? openForge(url, { ...options, signal });
  if (forges.size >= MAX_KEPT) forges.clear();
  forges.set(key, forge);
  return forge;
}

/** Undefined for an automation that works in a folder. */
export async function publishingOf(
  file: Definition,
  author: Author,
  run: Run,
  runner: Runner,
  signal: AbortSignal,
): Promise<Publishing | undefined> {
  const { repository, task } = file;
  if (!repository) return undefined;
  const forge = await forgeOf(repository, author, runner, signal);
  const choices = await runner.choices(file, author);
  const secrets: Record<string, string> = {};
  for (const name of choices.forwardEnv ?? []) secrets[name] = runner.home.env[name] ?? '';
  for (const name of choices.secrets ?? []) secrets[name] = (await runner.secret(name, author)) ?? '';
  const site: Site = {
    home: runner.home,
    forge,
    secrets,
    signal,
    clones: await runner.clones(author),
    sandbox: choices.sandbox,
    privateHosts: (await runner.forgeEnvironment(author))[PRIVATE_HOSTS],
    logUrl: (id) => runner.logUrl(id),
    async hasEnded(id) {
      const { open } = await new Book(runner.home.store.records).standing(run.automation);
      return open.every((each) => each.id !== id);
    },
  };
  const { output, labels, base, issue } = repository;
  const job = { id: run.id, automation: run.automation, task, output, labels, base, subject: run.subject ?? issue };
  return {
    prepare: (whole) => prepare(site, { ...job, task: whole }),
    publish: (conversation) => publish(site, job, conversation),
    discard: () => discard(site, job),
  };
}

export function isForgePassing(error: unknown): boolean {
  return error instanceof ForgeError && error.isPassing;
}
