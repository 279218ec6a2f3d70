// Checks what a user says about the network.
import { NetworkPolicy } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { checkList } from '../../host/options.js';
import { parsePort, parseService } from './forwards.js';
import { gatewayPath, parseGitRemote, tokenOf } from './git-remote.js';
import { checkAllowHost } from './policy.js';

/** Of services, of ports and of git remotes. Each takes a listener, or room in the environment. */
const MAX_OF_A_KIND = 32;

export const DEFAULT_NETWORK: NetworkPolicy = {
  mode: 'public',
  allowHosts: [],
  services: [],
  ports: [],
  gitRemotes: [],
};

export function checkNetwork(given: NetworkPolicy, env: Environment): NetworkPolicy {
  const { mode } = given;
  const modes = NetworkPolicy.shape.mode.options;
  if (!modes.includes(mode)) throw new UsageError(`There is no network mode "${mode}". Use ${modes.join(', ')}.`);
  const allowHosts = checkList(given.allowHosts, '`allowHosts`', checkAllowHost);
  const services = checkFew(given.services, '`services`');
  const ports = checkFew(given.ports, '`ports`');
  const gitRemotes = checkFew(given.gitRemotes, '`gitRemotes`');

  const published = ports.map(parsePort);
  const remotes = gitRemotes.map(parseGitRemote);
  checkEachOnce([
    ...[...services.map(parseService), ...published].map(({ inside }) => `Port ${inside} of the sandbox`),
    ...published.flatMap(({ hostPort }) => (hostPort ? [`Port ${hostPort} of this machine`] : [])),
    ...remotes.map((remote) => `The git remote ${gatewayPath(remote).slice(1)}`),
  ]);
  for (const remote of remotes) tokenOf(remote, env);
  if (mode === 'none' && services.length + remotes.length > 0) {
    throw new UsageError('The network mode "none" allows no service and no git remote. Use the mode "allowlist".');
  }
  return { mode, allowHosts, services, ports, gitRemotes };
}

/** For a back end whose commands run on the host itself. */
export function checkWithoutSandbox({ services, ports, gitRemotes }: NetworkPolicy): void {
  if (services.length + ports.length + gitRemotes.length === 0) return;
  throw new UsageError(
    'Services, ports and git remotes need a sandbox: without one, commands share your network and can read your ' +
      'tokens. Use the sandbox "auto", or leave them out.',
  );
}

function checkFew(items: string[], what: string): string[] {
  const checked = checkList(items, what, (item) => item.trim());
  if (checked.length > MAX_OF_A_KIND) throw new UsageError(`${what} may have at most ${MAX_OF_A_KIND} entries.`);
  return checked;
}

function checkEachOnce(things: string[]): void {
  const repeated = things.find((thing, index) => things.indexOf(thing) < index);
  if (repeated) throw new UsageError(`${repeated} is named twice. Give it one entry.`);
}
