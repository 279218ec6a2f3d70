// One repository on GitHub, GitLab or Gitea. All text that comes from a forge was written by others: it is data.
import { GloveboxError } from '../host/errors.js';

export const FORGE_KINDS = ['github', 'gitlab', 'gitea'] as const;
export type ForgeKind = (typeof FORGE_KINDS)[number];

/** GitLab numbers issues and merge requests apart, so a number alone names nothing. */
export interface Subject {
  kind: 'issue' | 'pull';
  number: number;
}

interface Repository {
  defaultBranch: string;
  /** Holds no credentials. */
  cloneUrl: string;
}

/** For git over HTTP. An App's last an hour, so ask again before each use. */
interface GitCredentials {
  username: string;
  password: string;
}

export type Permission = 'none' | 'read' | 'write' | 'admin';

export interface Comment {
  /** Differs for each comment of a subject. */
  id: string;
  author: string;
  text: string;
  /** In ISO form, in UTC. */
  time: string;
  /** Where a reviewer put it, if on the code. */
  path?: string;
  line?: number;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  text: string;
  author: string;
  labels: string[];
  state: 'open' | 'closed' | 'merged';
}

export interface PullRequest extends Issue {
  branch: string;
  base: string;
  commit: string;
  isDraft: boolean;
  /** Then `branch` is a name in somebody else's repository. */
  isFromFork: boolean;
  /** What to fetch from this repository to get `commit`, even from a fork. */
  ref: string;
}

export interface PullText {
  title: string;
  text: string;
  isDraft: boolean;
}

export interface FailedCheck {
  name: string;
  url: string;
  /** What the check said, or the end of its log. */
  details: string;
  time: string;
}

interface Happening {
  /** Unique in the repository, and the same by webhook and by polling. */
  id: string;
  subject: Subject;
  /** Who did it: for a label, who put it on; for a failed check, who opened the pull request. */
  author: string;
  /** The issue's description, the comment, the review with its comments on the code, or the checks' names. */
  text: string;
  time: string;
}

export type ForgeEvent = Happening &
  (
    | { type: 'issue-opened' | 'pull-opened' | 'comment' }
    | { type: 'labelled'; label: string }
    | { type: 'review'; verdict: 'approved' | 'changes-requested' | 'commented' }
    /** One for each commit at the head of an open pull request, however many of its checks fail. */
    | { type: 'check-failed'; commit: string }
  );
export type ForgeEventType = ForgeEvent['type'];

export interface Delivery {
  /** With names in lower case. */
  headers: Record<string, string | undefined>;
  body: Uint8Array;
}

/** A webhook whose signature was right. Of its headers it has only the event's name, since GitLab's hold the secret. */
export interface Accepted {
  headers: Record<string, string>;
  payload: string;
}

export interface Polled {
  /** Oldest first. */
  events: ForgeEvent[];
  /** Store it after the events, and pass it to the next poll. */
  cursor: string;
}

export interface Forge {
  readonly kind: ForgeKind;
  /** The repository's page, such as `https://github.com/team/shop`. */
  readonly url: string;
  /** The name that our own comments bear. */
  self(): Promise<string>;
  repository(): Promise<Repository>;
  gitCredentials(): Promise<GitCredentials>;
  permissionOf(user: string): Promise<Permission>;
  issue(number: number): Promise<Issue>;
  pull(number: number): Promise<PullRequest>;
  /** Oldest first. A pull request's include its reviews and their comments on the code. */
  comments(subject: Subject): Promise<Comment[]>;
  comment(subject: Subject, text: string): Promise<void>;
  /** Adds those of the labels that the repository has, and gives their names. */
  addLabels(subject: Subject, labels: string[]): Promise<string[]>;
  /** From this repository's own branch: the open one, or else the newest. */
  findPull(branch: string): Promise<PullRequest | undefined>;
  /** Gives the open one if the branch already has one. */
  openPull(pull: PullText & { branch: string; base: string }): Promise<PullRequest>;
  updatePull(number: number, changes: Partial<PullText>): Promise<PullRequest>;
  failedChecks(commit: string): Promise<FailedCheck[]>;
  /**
   * Checks a webhook and asks the forge nothing. Gives what may be stored of it, or undefined for a ping, another
   * repository, or what we do not act on. Throws `BadDelivery`.
   */
  accept(delivery: Delivery, secret: string): Accepted | undefined;
  /** Asks the forge for what the payload leaves out, such as a label event's identity. */
  eventsIn(webhook: Accepted): Promise<ForgeEvent[]>;
  /** What happened since `cursor`. Without one it gives no event, and a cursor that stands for now. */
  poll(cursor: string | undefined, types: readonly ForgeEventType[]): Promise<Polled>;
}

export class ForgeError extends GloveboxError {
  override name = 'ForgeError';
  /** Waiting may cure it: a rate limit, an outage or a lost connection. */
  readonly isPassing: boolean;
  readonly status: number | undefined;
  /** How long the forge asked us to stay away. */
  readonly waitSeconds: number | undefined;

  constructor(message: string, facts: { isPassing?: boolean; status?: number; waitSeconds?: number } = {}) {
    super(message);
    this.isPassing = facts.isPassing ?? false;
    this.status = facts.status;
    this.waitSeconds = facts.waitSeconds;
  }
}

/** A webhook that is not signed with the secret (401), or cannot be read (400). */
export class BadDelivery extends GloveboxError {
  override name = 'BadDelivery';
  readonly status: 400 | 401;

  constructor(status: 400 | 401, message: string) {
    super(message);
    this.status = status;
  }
}
