// What the steps are given, what they give back, and what they store between them.
import * as z from 'zod';
import type { Home } from '../../conversation/home.js';
import type { Forge, Subject } from '../../forge/forge.js';
import { sha256 } from '../../host/hash.js';
import { isMaskable, Secrets } from '../../safety/secrets.js';
import { Collection } from '../../store/records.js';

const MAX_SECRETS = 99;

export interface Site {
  home: Home;
  forge: Forge;
  /** The folder that the clones are made in. */
  clones: string;
  /** The name of the agent's back end. */
  sandbox?: string | undefined;
  /** If set, the only hosts that may have a private address, with commas between. */
  privateHosts?: string | undefined;
  /** The variables that the agent's sandbox is given. None is posted or pushed, and none may hold the forge's token. */
  secrets: Record<string, string>;
  /** Where people can read the log, if anywhere. */
  logUrl?(conversation: string): string | undefined;
  /** Whether another job of this automation is over. One that could not reach the forge has kept its branch. */
  hasEnded?(job: string): Promise<boolean>;
  signal?: AbortSignal | undefined;
}

export interface Job {
  /** The same for each try of one run. */
  id: string;
  /** Its name. A run by hand has none. */
  automation?: string | undefined;
  task: string;
  /** With `comment`, nothing is pushed. */
  output: 'pull-request' | 'comment';
  /** Those that a comment job may put on its subject. */
  labels?: string[] | undefined;
  /** Default: the repository's default branch. */
  base?: string | undefined;
  /** `remark` is the mention or the review that started the run. */
  subject?: (Subject & { remark?: { author: string; text: string } | undefined }) | undefined;
}

/** With `conversation`, the message is for that one. Without, it starts a new one in `workspace`. */
const Ready = z.object({ workspace: z.string(), message: z.string(), conversation: z.string().optional() });
export type Prepared =
  | ({ kind: 'ready' } & z.infer<typeof Ready>)
  /** Another run has the branch. */
  | { kind: 'busy' }
  | { kind: 'skipped'; reason: string };

export const Published = z.object({
  kind: z.enum(['opened', 'updated', 'unchanged', 'commented', 'not-pushed']),
  /** Of the pull request, or else of the subject. */
  url: z.string().optional(),
  isDraft: z.boolean().optional(),
  summary: z.string(),
});
export type Published = z.infer<typeof Published>;

export const Plan = Ready.extend({
  /** The commit that the agent begins with. */
  start: z.string(),
  base: z.string(),
  title: z.string(),
  subjectUrl: z.string().optional(),
  /** The branch was on the forge already. */
  hasBranch: z.boolean(),
  /** Our open pull request, if the run continues one. */
  pull: z.number().optional(),
});
export type Plan = z.infer<typeof Plan>;

/** Each field is stored before the next step begins. */
const Progress = z.object({ branch: z.string().optional(), plan: Plan.optional(), published: Published.optional() });

/** A branch of ours. `holder` is the key of the job that works on it, and `job` its id. */
const Thread = z.object({
  automation: z.string().optional(),
  conversation: z.string().optional(),
  holder: z.string().optional(),
  job: z.string().optional(),
});

/** @internal */
export function progressIn({ store }: Home): Collection<z.infer<typeof Progress>> {
  return new Collection(store.records, 'publishing', Progress);
}

/** @internal */
export function threadsIn({ store }: Home): Collection<z.infer<typeof Thread>> {
  return new Collection(store.records, 'published-branch', Thread);
}

export function keyOf({ forge }: Site, { automation = '', id }: Job): string {
  return digest(`${forge.url} ${automation} ${id}`);
}

export function threadKey(forge: Forge, branch: string): string {
  return `${forge.url} ${branch}`;
}

export function digest(text: string): string {
  return sha256(text).slice(0, 16);
}

/** The sandbox's, and the forge's token. */
export async function secretsAt({ secrets, forge }: Site): Promise<Secrets> {
  const { password } = await forge.gitCredentials();
  const all = [...Object.entries(secrets).slice(0, MAX_SECRETS), ['FORGE_TOKEN', password] as const];
  return new Secrets(Object.fromEntries(all.filter(([name, value]) => isMaskable(name, value))));
}
