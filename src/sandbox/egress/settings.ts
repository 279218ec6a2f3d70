// Checks what a user says about the network.
import { NetworkPolicy } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { checkList } from '../../host/options.js';
import { checkAllowHost } from './policy.js';

export const DEFAULT_NETWORK: NetworkPolicy = {
  mode: 'public',
  allowHosts: [],
  services: [],
  ports: [],
  gitRemotes: [],
};

export function checkNetwork(given: NetworkPolicy, _env: Environment): NetworkPolicy {
  const { mode } = given;
  const modes = NetworkPolicy.shape.mode.options;
  if (!modes.includes(mode)) throw new UsageError(`There is no network mode "${mode}". Use ${modes.join(', ')}.`);
  return { ...given, allowHosts: checkList(given.allowHosts, '`allowHosts`', checkAllowHost) };
}
