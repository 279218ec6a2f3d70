// Each check does the real thing, with the settings that `run` would use.
import { existsSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { modelFrom, workspaceFrom } from '../../choices/assemble.js';
import { type Flags, fromEnvironment, fromFlags, gatherChoices, override } from '../../choices/choices.js';
import type { Choices } from '../../choices/options.js';
import { Home } from '../../conversation/home.js';
import { callsOf } from '../../events/reply.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { configFile } from '../../host/folders.js';
import { dollars } from '../../host/text.js';
import type { SandboxPlace } from '../../sandbox/backend.js';
import { backendFor } from '../../sandbox/backends/backends.js';
import { DEFAULT_NETWORK } from '../../sandbox/egress/settings.js';
import { describeCaps } from '../../sandbox/limits.js';
import { removePrivateFolder } from '../../sandbox/mounts/private-folder.js';
import { checkWorkspace } from '../../sandbox/mounts/workspace.js';
import { Sandbox } from '../../sandbox/sandbox.js';
import { checkSandbox, DEFAULT_SANDBOX } from '../../sandbox/settings.js';
import { think } from '../../tools/think.js';
import { EXIT } from '../exit-status.js';
import { print, type Style } from '../output.js';

const MODEL_SECONDS = 120;
const SURVEY =
  'test -t 0 && echo terminal; for name in git python3 node; do command -v $name >/dev/null && echo $name; done';

/** Returns what it found, throws the fault with its fix, and may warn on the way. */
type Check = (warn: (text: string) => void) => Promise<string>;

export default async function doctor(flags: Flags): Promise<number> {
  const given = fromFlags(flags);
  let choices = override(fromEnvironment(), given);
  const checks: Record<string, Check> = {
    async Config() {
      choices = await gatherChoices(flags);
      const path = configFile(process.env);
      return existsSync(path) ? path : `none; defaults can go in ${path}`;
    },
    async Store() {
      await using home = await Home.open();
      await home.store.check();
      return home.folder;
    },
    Sandbox: (warn) => trySandbox(choices, warn),
    Model: (warn) => tryModel(choices, warn),
  };

  let status: number = EXIT.finished;
  for (const [name, check] of Object.entries(checks)) {
    const warnings: string[] = [];
    try {
      report(`✔ ${name}`, await check((text) => warnings.push(text)), 'green');
    } catch (error) {
      report(`✘ ${name}`, messageOf(error), 'red');
      status = EXIT.failed;
    }
    for (const warning of warnings) report('!', warning, 'yellow');
  }
  return status;
}

function report(label: string, text: string, style: Style): void {
  const margin = 11;
  print(label.padEnd(margin), style);
  print(`${text.replaceAll('\n', `\n${' '.repeat(margin)}`)}\n`);
}

/** On a scratch workspace unless one is named, so that `doctor` works from any folder. */
async function trySandbox(choices: Choices, warn: (text: string) => void): Promise<string> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'glovebox-doctor-')));
  let sandbox: Sandbox | undefined;
  let place: SandboxPlace | undefined;
  try {
    const workspace = checkWorkspace(choices.workspace ?? (await mkdtemp(join(scratch, 'workspace-'))), process.env);
    const settings = checkSandbox(workspaceFrom(choices).sandbox, DEFAULT_SANDBOX, workspace, process.env);
    const privateFolder = join(scratch, `doctor-${process.pid}`);
    place = { settings, privateFolder, hostEnv: process.env };
    sandbox = new Sandbox({
      backend: await backendFor(settings, process.env),
      settings,
      workspace,
      mode: 'mount',
      privateFolder,
      network: { ...DEFAULT_NETWORK, mode: 'none' },
      onProgress: (line) => print(`${line}\n`, 'dim'),
      hostEnv: process.env,
      report: (event) => event.type === 'warning' && warn(event.text),
    });
    await sandbox.shell.start(SURVEY);
    const progress = await sandbox.shell.wait({ timeoutMs: 20_000 });
    if (progress.kind !== 'done')
      throw new GloveboxError('The shell started but ran no command. Check that bash works.');
    const found = sandbox.shell.takeOutput().text.split('\n').filter(Boolean);
    if (!found.includes('terminal')) warn('The shell has no terminal. Install `script` (util-linux) or Python 3.');
    if (!found.includes('git')) warn('There is no git, so there are no checkpoints either. Install git.');
    const caps = await sandbox.caps();
    for (const text of caps?.lacking ?? []) warn(text);
    const limits = `Limits: ${describeCaps(caps ?? {})}`;
    return `${sandbox.backend.name} ran a command, and has: ${found.join(', ') || 'bash only'}\n${limits}`;
  } finally {
    await sandbox?.stop();
    if (place) await sandbox?.backend.destroy?.(place).catch(() => {});
    await removePrivateFolder(scratch);
  }
}

async function tryModel(choices: Choices, warn: (text: string) => void): Promise<string> {
  const model = modelFrom(choices);
  const giveUp = new AbortController();
  const fail = (cause: string) =>
    giveUp.abort(new GloveboxError(`${cause} Check the model's name and base URL, or try later.`));
  const timer = setTimeout(() => fail(`${model.name} sent no reply in ${MODEL_SECONDS} s.`), MODEL_SECONDS * 1000);
  const reply = await model
    .complete(
      {
        system: 'This is a test of your connection.',
        tools: [think],
        messages: [{ role: 'user', text: 'Call the think tool with the thought "ready".' }],
      },
      {
        signal: giveUp.signal,
        onWarning: warn,
        onRetry: ({ attempt, cause }) => (attempt > 3 ? fail(cause) : undefined),
      },
    )
    .finally(() => clearTimeout(timer));
  const hasCalled = callsOf(reply).length > 0;
  if (!hasCalled) warn('It called no tool. Use a model that can; a local server needs a chat template with tools.');
  if (reply.cost === undefined)
    warn('Its price is unknown, so --max-budget cannot work. Set --max-iterations or --max-time.');
  return `${model.name} ${hasCalled ? 'called a tool' : 'answered'}${reply.cost ? `, for ${dollars(reply.cost)}` : ''}`;
}
