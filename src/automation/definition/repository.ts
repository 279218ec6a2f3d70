// The keys of an automation that works on a forge's repository.
import { BadValue, oneOf } from '../../choices/values.js';
import { addressOf } from '../../forge/address.js';
import { FORGE_KINDS, type ForgeKind, type Subject } from '../../forge/forge.js';
import { UsageError } from '../../host/errors.js';
import { branchName } from './run-flags.js';
import { variableName } from './triggers.js';
import type { Keys } from './yaml-keys.js';

export const REPOSITORY_KEYS = ['repository', 'issue', 'forge', 'token', 'base', 'output', 'labels'];

export interface Repository {
  url: string;
  /** What a run works on if its trigger names nothing. */
  issue?: Subject;
  kind?: ForgeKind;
  /** The name of the secret that holds it. */
  token?: string;
  base?: string;
  output: 'pull-request' | 'comment';
  /** Those that a comment may come with. */
  labels: string[];
}

export function readRepository(keys: Keys): Repository | undefined {
  const kind = keys.value('forge', forgeKind);
  const named = keys.value('issue', (text) => readIssue(text, kind), { isQuiet: true });
  if (named && keys.has('repository')) keys.refuse('issue', "an issue's URL names its repository. Keep one of them.");
  const url = named?.url ?? keys.value('repository', (text) => checkUrl(text, kind), { isQuiet: true });
  if (!url) {
    const stray = REPOSITORY_KEYS.find((name) => keys.has(name));
    return stray ? keys.refuse(stray, `${stray} needs a repository. Add "repository: URL".`) : undefined;
  }
  const output = keys.value('output', (text) => oneOf(['pull-request', 'comment'] as const, text)) ?? 'pull-request';
  if (output !== 'comment' && keys.has('labels')) {
    keys.refuse('labels', 'labels are those that it may set, with "output: comment". To start on one, use on.label.');
  }
  const token = keys.value('token', variableName, { isQuiet: true });
  const labels = keys.values('labels', String);
  return { url, issue: named?.issue, kind, token, base: keys.value('base', branchName), output, labels };
}

function forgeKind(text: string): ForgeKind {
  const kind = oneOf([...FORGE_KINDS, 'forgejo'], text);
  return kind === 'forgejo' ? 'gitea' : kind;
}

function readIssue(text: string, kind: ForgeKind | undefined): { url: string; issue: Subject } {
  const [, url, page = '', number] =
    /^(.+?)(?:\/-)?\/(issues|work_items|pulls?|merge_requests)\/([1-9]\d{0,9})(?:[/?#]|$)/.exec(text) ?? [];
  if (!url) throw new BadValue('a URL such as https://github.com/team/shop/issues/7');
  const isIssue = ['issues', 'work_items'].includes(page);
  return { url: checkUrl(url, kind), issue: { kind: isIssue ? 'issue' : 'pull', number: Number(number) } };
}

/** Only the server's environment may tell the kind. GitLab's paths are the least strict. */
function checkUrl(text: string, kind: ForgeKind | undefined): string {
  try {
    addressOf(text, {}, 'gitlab');
    if (kind === 'github' || /^https:\/\/github\.com\//i.test(text)) addressOf(text, {}, 'github');
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new BadValue('a URL such as https://github.com/team/shop, with no token in it');
  }
  if (/\/(issues|pulls?|merge_requests)\/\d+/.test(text)) throw new BadValue("a repository's URL, not an issue's");
  return text;
}
