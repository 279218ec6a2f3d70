// How a git remote with a token is written, and what it allows. No error quotes the text: it may hold a token.
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { GATEWAY_PORT } from './forwards.js';
import { parseHost } from './policy.js';

const FORM = 'Write a git remote like https://example.com/team/shop.git,token=VARIABLE,push=agent/*.';
const MAX_CHARACTERS = 4096;
const MAX_BRANCH_CHARACTERS = 200;
/** Git's rules for the name of a ref, and nothing but printable ASCII. */
const BAD_BRANCH = /[^!-~]|[~^:?*[\\]|\.\.|@\{|\/\/|^[-/]|[/.]$|(^|\/)\.|\.lock(\/|$)|^@$/;
/** A pattern is never enough for these. The last two would make other refs' short names ambiguous. */
const ONLY_BY_NAME = /^(main|master|head|refs\/.*)$/i;

export interface GitRemote {
  /** With no final slash. */
  url: string;
  /** The name of the host's variable that holds the token. */
  variable: string;
  user: string;
  /** Names, or patterns with one `*`. None means read-only. */
  branches: string[];
}

/** Reads `URL,token=VARIABLE[,user=NAME][,push=BRANCH…]`. */
export function parseGitRemote(text: string): GitRemote {
  if (text.length > MAX_CHARACTERS) throw new UsageError(`A git remote may have ${MAX_CHARACTERS} characters. ${FORM}`);
  const [address = '', ...fields] = text.split(',').map((field) => field.trim());
  const url = parseUrl(address);
  const valuesOf = (key: string) =>
    fields.flatMap((field) => (field.startsWith(`${key}=`) ? [field.slice(key.length + 1)] : []));
  const [variables, users, branches] = [valuesOf('token'), valuesOf('user'), valuesOf('push')];
  const [variable = ''] = variables;
  const [user = 'x-access-token'] = users;
  const fault = (what: string) => new UsageError(`The git remote ${url} ${what}. ${FORM}`);
  if (variables.length + users.length + branches.length < fields.length) {
    throw fault('takes only token=, user=, and push= once for each branch');
  }
  if (variables.length !== 1 || !/^[A-Za-z_]\w{0,127}$/.test(variable)) {
    throw fault('needs one token=, with the name of a variable');
  }
  if (users.length > 1 || !/^[\w.@+-]{1,128}$/.test(user)) throw fault('takes one user=, with a plain name');
  if (!branches.every((branch) => isBranchName(branch.replace('*', 'x')) && !branch.startsWith('refs/'))) {
    throw fault("needs a branch's short name after push=, in ASCII and with at most one *");
  }
  return { url, variable, user, branches };
}

function parseUrl(address: string): string {
  const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (url?.username || url?.password) throw new UsageError(`A git remote's URL may hold no user or password. ${FORM}`);
  const path = url?.pathname.replace(/\/$/, '') ?? '';
  if (!url || url.search || url.hash || !parseHost(url.host) || !/^(\/[\w.~%+@-]+)+$/.test(path)) {
    throw new UsageError(`A git remote starts with the http:// or https:// URL of one repository. ${FORM}`);
  }
  return url.origin + path;
}

export function tokenOf({ url, variable }: GitRemote, env: Environment): string {
  const token = env[variable]?.trim() ?? '';
  if (/^[!-~]{8,4096}$/.test(token)) return token;
  const fault = token ? 'does not hold a token of 8 to 4,096 printable characters' : 'is not set';
  throw new UsageError(`The variable that token= names for ${url} ${fault}. Export it, and give its name alone.`);
}

export function isBranchName(name: string): boolean {
  return name !== '' && name.length <= MAX_BRANCH_CHARACTERS && !BAD_BRANCH.test(name);
}

export function mayPush(branch: string, allowed: string[]): boolean {
  return allowed.some((pattern) => {
    const [start = '', end] = pattern.split('*');
    if (end === undefined) return branch === pattern;
    return !ONLY_BY_NAME.test(branch) && branch.startsWith(start) && branch.slice(start.length).endsWith(end);
  });
}

/** Where the gateway serves the remote. */
export function gatewayPath({ url }: GitRemote): string {
  return url.replace(/^https?:\/|\.git$/g, '');
}

/** A value for GIT_CONFIG_PARAMETERS, which every version of git reads, that sends each form of a URL to the gateway. */
export function gitRewrites(remotes: GitRemote[]): string {
  const settings = remotes.flatMap((remote) => {
    const { origin, hostname, pathname } = new URL(remote.url);
    const path = pathname.replace(/\.git$/, '');
    const forms = [origin + path, `git@${hostname}:${path.slice(1)}`, `ssh://git@${hostname}${path}`];
    return forms.map((form) => `'url.http://127.0.0.1:${GATEWAY_PORT}${gatewayPath(remote)}.insteadOf=${form}'`);
  });
  return settings.join(' ');
}
