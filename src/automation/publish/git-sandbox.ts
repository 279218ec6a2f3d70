// A sandbox that runs only our git commands. The gateway attaches the token outside it, for one repository, and lets
// through a push to one branch at most.
import { mkdir, realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ForgeError } from '../../forge/forge.js';
import { GloveboxError } from '../../host/errors.js';
import { PRIVATE_HOSTS } from '../../host/private-hosts.js';
import { findProgram } from '../../host/programs.js';
import { backendFor, backendNearCluster } from '../../sandbox/backends/backends.js';
import { bubblewrapWorks } from '../../sandbox/backends/container/bubblewrap-works.js';
import { checkNetwork, DEFAULT_NETWORK } from '../../sandbox/egress/settings.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { Sandbox } from '../../sandbox/sandbox.js';
import { DEFAULT_SANDBOX } from '../../sandbox/settings.js';
import type { Site } from './job.js';

const MAX_MINUTES = 30;
const TOKEN = 'GLOVEBOX_PUBLISHING_TOKEN';
/** The gateway answers 502 whatever the forge's fault, and names that fault apart. */
const OUTAGE = /(?:error:|HTTP) 502\b|unexpected disconnect|early EOF/;
const LASTING = /it refused the user's token|it redirects|it answered 4(?!29)|its answer is not plain|HTTP 403/;
/** Those that can show a folder of this machine. */
const ENGINES = ['docker', 'podman', 'apptainer'];

export interface GitPlace {
  /** Names its scratch folder, so that what a crash leaves is cleared by the next try. */
  key: string;
  /** Default: an empty folder. */
  workspace?: string;
  volumes?: string[];
  /** The one branch that may be pushed. */
  push?: string;
}

export class Git {
  readonly sandbox: Sandbox;
  readonly url: string;
  readonly #signal: AbortSignal;

  constructor(sandbox: Sandbox, url: string, signal: AbortSignal) {
    this.sandbox = sandbox;
    this.url = url;
    this.#signal = signal;
  }

  /** `script` is our own text. Whatever varies comes as `$1` and so on, or as input. */
  async run(script: string, args: string[] = [], input?: string): Promise<string> {
    const signal = this.#signal;
    const { exitCode, stdout, stderr } = await this.sandbox
      .exec(['/bin/sh', '-ec', script, 'git', ...args], { input, signal })
      .catch((error: unknown) => {
        throw signal.aborted ? new GloveboxError(`Git was stopped, or took over ${MAX_MINUTES} minutes.`) : error;
      });
    if (exitCode === 0) return stdout.trim();
    const cause = [stderr.trim().slice(-1000), ...this.sandbox.networkFailures()].join('\n');
    const isPassing = OUTAGE.test(stderr) && !LASTING.test(cause);
    const advice = isPassing ? 'Try again later.' : "Check the token's rights, and the branch.";
    throw new ForgeError(`Git failed with ${this.url}. ${advice}\n${cause}`, { isPassing });
  }
}

export async function withGit<Value>(site: Site, given: GitPlace, work: (git: Git) => Promise<Value>): Promise<Value> {
  const { cloneUrl: url } = await site.forge.repository();
  const { username: user, password: token } = await site.forge.gitCredentials();
  const hostEnv = { ...site.home.env, [PRIVATE_HOSTS]: site.privateHosts, [TOKEN]: token };
  const remote = [url, `token=${TOKEN}`, `user=${user}`, ...(given.push ? [`push=${given.push}`] : [])].join(',');
  const network = checkNetwork({ ...DEFAULT_NETWORK, mode: 'allowlist', gitRemotes: [remote] }, hostEnv);
  // Nothing of the agent's set-up is taken over: its image may lack git, and its Dockerfile may be its own work.
  const settings = { ...DEFAULT_SANDBOX, name: await backendName(site), volumes: given.volumes ?? [] };
  const backend = await (site.sandbox === 'kubernetes' ? backendNearCluster(hostEnv) : backendFor(settings, hostEnv));

  const scratch = join(site.home.folder, 'publishing', given.key);
  await removePrivateFolder(scratch);
  await mkdir(join(scratch, 'empty'), { recursive: true, mode: 0o700 });
  const workspace = given.workspace ?? (await realpath(join(scratch, 'empty')));
  const place = { settings, privateFolder: join(scratch, `git-${basename(scratch)}`), hostEnv };
  const sandbox = new Sandbox({ ...place, backend, workspace, mode: 'mount', network, report() {} });
  const timeout = AbortSignal.timeout(MAX_MINUTES * 60_000);
  try {
    await backend.destroy?.(place);
    return await work(new Git(sandbox, url, site.signal ? AbortSignal.any([site.signal, timeout]) : timeout));
  } finally {
    await sandbox.stop();
    await backend.destroy?.(place);
    await removePrivateFolder(scratch);
  }
}

/** As for checkpoints: bubblewrap where that works, since it needs no image. */
async function backendName({ sandbox, home, clones }: Site): Promise<string> {
  const engine = ENGINES.find((name) => name === sandbox);
  if (!engine) return 'auto';
  const find = (name: string) => findProgram(name, home.env, clones);
  const program = process.platform === 'linux' && find('git') && find('bwrap');
  return program && (await bubblewrapWorks(program)) ? 'bubblewrap' : engine;
}
