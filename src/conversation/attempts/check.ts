// What attempts need, found out before any of them is made.
import type { Settings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import { parsePort } from '../../sandbox/egress/forwards.js';
import { parseGitRemote } from '../../sandbox/egress/git-remote.js';
import { parseVolume } from '../../sandbox/mounts/volumes.js';
import type { AnyAgent } from '../driver.js';
import { checkAgent, resolveParts } from '../parts.js';
import { type ConversationOptions, checkOptions, resolveSettings } from '../settings.js';

export const MAX_ATTEMPTS = 16;

export function checkAgents(given: AnyAgent | readonly AnyAgent[]): (index: number) => AnyAgent {
  const [first, ...rest] = [given].flat();
  if (!first) throw new UsageError('`agent` needs an agent, or a list of at least one.');
  const agents = [first, ...rest].map(checkAgent);
  return (index) => agents[index % agents.length] ?? first;
}

export function checkCount(count: number, agents: number): void {
  if (!Number.isInteger(count) || count < 1 || count > MAX_ATTEMPTS) {
    throw new UsageError(`The number of attempts must be from 1 to ${MAX_ATTEMPTS}.`);
  }
  if (agents > count) throw new UsageError(`${agents} models need at least ${agents} attempts.`);
}

/** Whatever two attempts could both change would let a loser leave its mark. */
export function checkApart(options: ConversationOptions, earlier?: Settings): void {
  checkOptions(options);
  const { env = process.env } = options;
  const parts = resolveParts(options, earlier, env);
  const { verify, plan, checkpoints, sandbox, network } = resolveSettings(options, parts, earlier, env);
  const faults = [
    !verify && 'need a command that tells which have succeeded. Give --verify CMD.',
    plan && 'change files, so they cannot be in plan mode. Give --no-plan.',
    !checkpoints && 'are compared by their checkpoints. Turn those on.',
    sandbox.name === 'local' && 'need a sandbox to keep them apart. Use the sandbox "auto".',
    sandbox.volumes.some((volume) => parseVolume(volume).access === 'rw') &&
      'cannot share a writable volume. Make it ro or overlay.',
    network.ports.some((port) => parsePort(port).hostPort !== 0) &&
      'cannot share a port of this machine. Write 0:PORT to give each a free one.',
    network.gitRemotes.some((remote) => parseGitRemote(remote).branches.length > 0) &&
      'may not push, since only one is kept. Take push= out of the git remote.',
  ];
  const fault = faults.find(Boolean);
  if (fault) throw new UsageError(`Attempts ${fault}`);
}
