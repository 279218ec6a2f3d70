// Starts an outside agent's program in the sandbox.
import { resolve } from 'node:path';
import type { Run } from '../../conversation/run.js';
import { UsageError } from '../../host/errors.js';
import { parseModelName } from '../../model/providers.js';
import { MODEL_PORT } from '../../sandbox/egress/forwards.js';
import { HOME } from '../../sandbox/mounts/private-home.js';
import type { Spawned } from '../../sandbox/sandbox.js';
import { install } from './install.js';
import { COMMAND_PREFIX, isKnown, SIGN_INS } from './names.js';
import { isGuarded } from './permission.js';
import { commandVariables, type Launch, RECIPES, type Setting } from './recipes.js';

const STAND_IN_KEY = 'the-key-stays-outside-the-sandbox';
const OLDEST_NODE = 20;

export type Launched = Spawned & Pick<Launch, 'mode' | 'meta'>;

export function directoryOf({ sandbox, log }: Run): string {
  return resolve(sandbox.workspace, log.settings.sandbox.workdir ?? '.');
}

export async function launch(run: Run): Promise<Launched> {
  const { agent, sandbox, log } = run;
  const { name } = agent;
  const { confirmation, network } = log.settings;
  const model = agent.model && parseModelName(agent.model.name);
  const cwd = directoryOf(run);
  const setting: Setting = {
    model: model && { id: model.id, url: `http://127.0.0.1:${MODEL_PORT}`, key: STAND_IN_KEY },
    signIn: isKnown(name) && !model ? sandbox.secrets.variables[SIGN_INS[name]] : undefined,
    isGuarded: isGuarded(confirmation),
    isNetworkPublic: network.mode === 'public',
  };
  if (!isKnown(name)) {
    const command = name.slice(COMMAND_PREFIX.length);
    return sandbox.spawn(['/bin/sh', '-c', command], { cwd, env: commandVariables(setting, model?.protocol) });
  }
  if (!model && !setting.signIn) {
    throw new UsageError(`${name} needs a model and its key, or the secret ${SIGN_INS[name]} for a subscription.`);
  }
  const recipe = RECIPES[name];
  const [modules, node] = await Promise.all([install(name, recipe, run), nodeIn(run)]);
  const { args, env, files, mode, meta } = recipe.launch(setting, modules);
  const script = `${modules}/${recipe.package}/${recipe.script}`;
  for (const [path, text] of Object.entries(files)) await sandbox.files.write(`${HOME}/${path}`, text, { mode: 0o600 });
  return { ...(await sandbox.spawn([...node, script, ...args], { cwd, env })), mode, meta };
}

/** The sandbox's own Node if it is new enough, since the guest's may need a loader that the agent knows nothing of. */
async function nodeIn({ sandbox, signal }: Run): Promise<[string, ...string[]]> {
  const { stdout } = await sandbox.exec(['/bin/sh', '-c', 'node --version'], { cwd: '/', signal });
  if (Number.parseInt(stdout.slice(1), 10) >= OLDEST_NODE) return ['node'];
  // Without `env -i`: the agent needs its variables.
  const [program, ...words] = (await sandbox.runtime()).command;
  return [program, ...words.filter((word) => word !== '-i')];
}
