// Clones a repository into the projects. Git runs in a sandbox, under the network policy, and never sees the token:
// the gateway attaches it.
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Clone } from '../../../api/setup.js';
import { workspaceFrom } from '../../../choices/assemble.js';
import { GloveboxError, UsageError } from '../../../host/errors.js';
import { backendFor, backendNearCluster } from '../../../sandbox/backends/backends.js';
import { isBranchName } from '../../../sandbox/egress/git-remote.js';
import { checkNetwork, DEFAULT_NETWORK } from '../../../sandbox/egress/settings.js';
import { removePrivateFolder } from '../../../sandbox/mounts/private-folder.js';
import { checkWorkspace } from '../../../sandbox/mounts/workspace.js';
import { Sandbox } from '../../../sandbox/sandbox.js';
import { checkSandbox, DEFAULT_SANDBOX, type SandboxOptions } from '../../../sandbox/settings.js';
import type { Assembly } from '../settings/assembly.js';
import { STORED } from '../settings/requested.js';
import type { Projects } from './projects.js';

const MAX_MINUTES = 30;
const FORM = 'Give the address as https://example.com/team/shop.git, and any token as a stored secret.';

export async function clone(given: Clone, projects: Projects, assembly: Assembly, left: AbortSignal): Promise<string> {
  const url = checkUrl(given.url);
  const { branch, secret, name = url.replace(/^.*\/|\.git$/g, '') } = given;
  if (branch !== undefined && !isBranchName(branch)) throw new UsageError("That is not a branch's name. Check it.");
  if (secret !== undefined) assembly.secrets([secret]);
  const gitRemotes = secret === undefined ? [] : [`${url},token=${STORED}${secret}`];
  const hostEnv = assembly.environment(gitRemotes);
  const defaults = assembly.forNew({});
  const mode = (defaults.network ?? 'public') === 'public' ? 'public' : 'allowlist';
  const network = checkNetwork(
    { ...DEFAULT_NETWORK, mode, allowHosts: defaults.allowHosts ?? [], gitRemotes },
    hostEnv,
  );

  const workspace = projects.makeFolder(name);
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'glovebox-clone-')));
  try {
    const sandboxOptions: SandboxOptions = workspaceFrom(defaults).sandbox;
    const wanted = { ...sandboxOptions, volumes: [], workdir: undefined };
    const checked = checkSandbox(wanted, DEFAULT_SANDBOX, checkWorkspace(workspace, hostEnv), hostEnv);
    const allowed = assembly.bare({ workspace, sandbox: checked, network });
    // From a pod's copy, the repository would come back without its settings.
    const isCluster = allowed.name === 'kubernetes';
    const settings = isCluster ? DEFAULT_SANDBOX : allowed;
    const place = { settings, privateFolder: join(scratch, `clone-${scratch.slice(-6)}`), hostEnv };
    const backend = await (isCluster ? backendNearCluster(hostEnv) : backendFor(settings, hostEnv));
    const sandbox = new Sandbox({ ...place, backend, workspace, mode: 'mount', network, report() {} });
    try {
      await runGit(sandbox, [...(branch ? ['--branch', branch] : []), '--', url, '.'], left);
    } finally {
      await sandbox.stop();
      await backend.destroy?.(place);
    }
    return workspace;
  } catch (error) {
    await removePrivateFolder(workspace);
    throw error;
  } finally {
    await removePrivateFolder(scratch);
  }
}

async function runGit(sandbox: Sandbox, args: string[], left: AbortSignal): Promise<void> {
  const timeout = AbortSignal.timeout(MAX_MINUTES * 60_000);
  const signal = AbortSignal.any([left, timeout]);
  const { exitCode, stderr } = await sandbox.exec(['git', 'clone', '--quiet', ...args], { signal }).catch((error) => {
    throw signal.aborted ? new GloveboxError(`The clone was given up, or took over ${MAX_MINUTES} minutes.`) : error;
  });
  if (exitCode === 0) return sandbox.bringBack();
  const cause = [stderr.trim().slice(-1000), ...sandbox.networkFailures()].join('\n');
  throw new GloveboxError(`The clone failed. Check the address; a private repository needs a token.\n${cause}`);
}

/** No error quotes it: it may hold a token. */
function checkUrl(text: string): string {
  const url = /^https?:\/\//i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined;
  const path = url?.pathname.replace(/\/+$/, '') ?? '';
  if (!url || url.username || url.password || url.search || !/^(\/[\w.~%+@-]+)+$/.test(path))
    throw new UsageError(FORM);
  return url.origin + path;
}
