// The step before the run: takes the branch, clones, and writes the agent's message.
import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Issue, PullRequest } from '../../forge/forge.js';
import { UsageError } from '../../host/errors.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { chooseBranch } from './branches.js';
import { briefFor } from './brief.js';
import { withGit } from './git-sandbox.js';
import {
  digest,
  type Job,
  keyOf,
  type Plan,
  type Prepared,
  progressIn,
  type Site,
  secretsAt,
  threadKey,
  threadsIn,
} from './job.js';

/** Each prints the commit that it checks out. This one first says if the branch $3 is on the forge already. */
const ON_BRANCH = `git clone -q --branch="$2" -- "$1" .
if git rev-parse -q --verify "refs/remotes/origin/$3" >/dev/null; then
  git checkout -q --no-track -B "$3" "refs/remotes/origin/$3" --
  echo existing
else
  git checkout -q -b "$3"
fi
git rev-parse HEAD`;
const ON_BASE = 'git clone -q --branch="$2" -- "$1" .; git rev-parse HEAD';
const ON_PULL = `git clone -q --branch="$2" -- "$1" .
git tag -f pull-base >/dev/null
git fetch -q -- origin "$3"
git checkout -q --detach FETCH_HEAD
git rev-parse HEAD`;

interface Target {
  subject: Issue | undefined;
  /** The same, if it is a pull request. */
  pull: PullRequest | undefined;
  /** Undefined if nothing is to be pushed. */
  branch: string | undefined;
}

export async function prepare(site: Site, job: Job): Promise<Prepared> {
  const { home, forge } = site;
  const key = keyOf(site, job);
  const progress = progressIn(home);
  const stored = await progress.get(key);
  if (stored?.published) return { kind: 'skipped', reason: stored.published.summary };
  if (stored?.plan) return readyFrom(stored.plan);
  await checkTokenStaysOutside(site);

  const pull = job.subject?.kind === 'pull' ? await forge.pull(job.subject.number) : undefined;
  const subject = pull ?? (job.subject && (await forge.issue(job.subject.number)));
  const reason = job.output === 'pull-request' && subject && whyNot(subject, pull);
  if (reason) {
    await discard(site, job);
    return { kind: 'skipped', reason };
  }
  const branch = job.output === 'comment' ? undefined : (stored?.branch ?? (await chooseBranch(site, job, pull)));
  await progress.put(key, { branch });
  if (branch && !(await hold(site, job, branch))) {
    // The branch is chosen anew when its turn comes: by then the pull request may be closed.
    await progress.delete(key);
    return { kind: 'busy' };
  }
  const plan = await makePlan(site, job, { subject, pull, branch });
  await progress.put(key, { branch, plan });
  return readyFrom(plan);
}

/** Removes the clone, and lets another run have the branch. */
export async function discard(site: Site, job: Job): Promise<void> {
  const key = keyOf(site, job);
  const progress = progressIn(site.home);
  const stored = await progress.get(key);
  if (!stored) return;
  const { branch, published } = stored;
  const threads = threadsIn(site.home);
  const thread = branch && threadKey(site.forge, branch);
  // After a crash, the next run on this branch may have its own clone there by now.
  if (!thread || (await threads.get(thread))?.holder === key) await removePrivateFolder(cloneOf(site, thread || key));
  if (thread) await threads.update(thread, (now) => (now?.holder === key ? { ...now, holder: undefined } : now));
  await (published ? progress.put(key, { published }) : progress.delete(key));
}

function readyFrom({ workspace, message, conversation }: Plan): Prepared {
  return { kind: 'ready', workspace, message, conversation };
}

async function checkTokenStaysOutside({ forge, secrets }: Site): Promise<void> {
  const { password } = await forge.gitCredentials();
  const [name] = Object.entries(secrets).find(([, value]) => value.includes(password)) ?? [];
  if (!name) return;
  throw new UsageError(
    `The token for ${forge.url} must stay outside the sandbox, but ${name} would carry it in. ` +
      'Do not pass that as a secret or a forwarded variable, or use two tokens.',
  );
}

function whyNot({ url, state }: Issue, pull: PullRequest | undefined): string | undefined {
  if (state !== 'open') return `${url} is ${state}.`;
  return pull?.isFromFork ? `${url} comes from a fork, so no pull request can build on it.` : undefined;
}

async function hold(site: Site, job: Job, branch: string): Promise<boolean> {
  const key = keyOf(site, job);
  const [threads, name] = [threadsIn(site.home), threadKey(site.forge, branch)];
  const before = await threads.get(name);
  const lapsed = before?.job && (await site.hasEnded?.(before.job)) ? before.holder : undefined;
  const thread = await threads.update(name, (now) =>
    now?.holder && now.holder !== lapsed ? now : { ...now, automation: job.automation, holder: key, job: job.id },
  );
  return thread.holder === key;
}

/** A branch's clone is always at one path, since its conversation goes on there. */
function cloneOf({ clones, forge }: Site, name: string): string {
  return join(clones, `${forge.url.slice(forge.url.lastIndexOf('/') + 1).slice(0, 60)}-${digest(name)}`);
}

async function makePlan(site: Site, job: Job, { subject, pull, branch }: Target): Promise<Plan> {
  const { forge } = site;
  const key = keyOf(site, job);
  const found = branch === undefined ? undefined : await forge.findPull(branch);
  const own = found?.state === 'open' ? found : undefined;
  const ofPull = branch === undefined ? pull?.base : pull?.branch;
  const base = own?.base ?? ofPull ?? job.base ?? (await forge.repository()).defaultBranch;

  const folder = cloneOf(site, branch === undefined ? key : threadKey(forge, branch));
  await removePrivateFolder(folder);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const workspace = await realpath(folder);
  const printed = await withGit(site, { key, workspace }, (git) => {
    if (branch !== undefined) return git.run(ON_BRANCH, [git.url, base, branch]);
    return pull ? git.run(ON_PULL, [git.url, base, pull.ref]) : git.run(ON_BASE, [git.url, base]);
  });

  const conversation = branch === undefined ? undefined : await conversationOn(site, branch, workspace);
  const brief = await briefFor(forge, job, { subject, own, isContinued: conversation !== undefined, base });
  return {
    workspace,
    conversation,
    base,
    pull: own?.number,
    subjectUrl: subject?.url,
    message: (await secretsAt(site)).mask(brief),
    title: subject?.title ?? job.task,
    start: printed.slice(printed.lastIndexOf('\n') + 1),
    hasBranch: printed.startsWith('existing'),
  };
}

/** Undefined if it has been deleted, or was in another folder. */
async function conversationOn({ home, forge }: Site, branch: string, workspace: string): Promise<string | undefined> {
  const { conversation } = (await threadsIn(home).get(threadKey(forge, branch))) ?? {};
  const [found] = conversation ? await home.store.list({ idPrefix: conversation, limit: 1 }) : [];
  return found?.workspace === workspace ? found.id : undefined;
}
