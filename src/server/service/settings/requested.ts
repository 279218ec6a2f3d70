// The settings that a request may name, under the names of the flags. A flag is refused until it is listed here.
// Never list one that names a variable, a file or a program of the host, or opens a port on it.
import type { Flags, ServerInfo } from '../../../api/setup.js';
import { choose } from '../../../choices/option.js';
import { type Choices, GROUPS, OPTIONS } from '../../../choices/options.js';
import { UsageError } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import { parseGitRemote } from '../../../sandbox/egress/git-remote.js';
import { parseVolume } from '../../../sandbox/mounts/volumes.js';
import { ApiError } from '../../errors.js';
import type { Projects } from '../workspace/projects.js';

/** A git remote's token comes from the variable with this before the name of a stored secret. */
export const STORED = 'STORED_SECRET_';

/** A reference to a registry. Apptainer would also take a file. */
const IMAGE = /^(?!(docker-archive|oci-archive|docker-daemon|oci|dir):)(?!.*(\.sif$|\.\.|:\/))[a-z\d][\w./:@-]*$/i;

/** Gives the value to use, or throws. */
type Check = (text: string, projects: Projects) => string;

const asIs: Check = (text) => text;

const ALLOWED = new Map<string, Check>([
  ...[
    // The command of an agent runs in the sandbox, never on the host.
    'agent',
    ...['model', 'base-url', 'context-window', 'max-output-tokens', 'reasoning-effort', 'temperature', 'retries'],
    ...['tool-calls', 'fallback-model', 'media-model', 'fallback-base-url'],
    ...['max-iterations', 'max-budget', 'max-time', 'stuck-detection'],
    ...['mode', 'workdir', 'checkpoints'],
    ...['sandbox', 'package', 'extra', 'memory', 'cpus', 'pids', 'secret', 'startup-timeout'],
    ...['network', 'allow-host', 'service'],
    ...['verify', 'verify-tries', 'verify-time'],
    ...['confirm', 'confirm-threshold', 'confirm-unknown', 'confirm-model', 'allow', 'ask', 'deny'],
    ...['plan', 'hooks', 'repository-mcp', 'delegation-depth', 'disable-tool'],
    ...['condenser', 'condenser-model', 'condenser-max-size', 'condenser-keep-first'],
  ].map((name): [string, Check] => [name, asIs]),
  ['workspace', (text, projects) => projects.resolve(text, 'read')],
  ['volume', volumeIn],
  ['image', checkImage],
  ['git-remote', withStoredToken],
]);

export const REQUESTABLE: ServerInfo['flags'] = Object.entries(GROUPS).flatMap(([group, options]) =>
  options
    .filter(({ name }) => ALLOWED.has(name))
    .map(({ name, value, help, isList = false }) => ({ name, group, value, help, isList })),
);

export function requested(flags: Flags, projects: Projects): Choices {
  const choices: Choices = {};
  for (const [name, given] of Object.entries(flags)) {
    const option = OPTIONS.find((each) => each.name === name);
    if (!option) throw new UsageError(`There is no setting "${shorten(name, 40)}". GET /v1/server lists them.`);
    const check = ALLOWED.get(name);
    if (!check) throw new ApiError('forbidden', `Only the operator can set "${name}", with a flag of glovebox serve.`);
    if (Array.isArray(given) && !option.isList) throw new UsageError(`The setting ${name} takes one value.`);
    for (const value of [given].flat()) {
      const text = String(value).trim();
      const isEmptying = option.isList && text.toLowerCase() === 'none';
      choose(choices, option, isEmptying || text === '' ? text : check(text, projects), `The setting ${name}`);
    }
  }
  // The way back to the provider's own address.
  if (choices.baseUrl?.toLowerCase() === 'none') choices.baseUrl = undefined;
  return choices;
}

function volumeIn(text: string, projects: Projects): string {
  const { host, guest, access } = parseVolume(text);
  return `${projects.resolve(host, 'read')}:${guest}:${access}`;
}

function checkImage(text: string): string {
  if (IMAGE.test(text)) return text;
  throw new ApiError('forbidden', 'A request can name only an image in a registry, such as python:3.13.');
}

function withStoredToken(text: string): string {
  const { url, variable, user, branches } = parseGitRemote(text);
  return [url, `token=${STORED}${variable}`, `user=${user}`, ...branches.map((branch) => `push=${branch}`)].join(',');
}
