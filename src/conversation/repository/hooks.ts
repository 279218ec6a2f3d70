// Decides which hooks are due, and puts them in the log, from where they pass the gate one by one. The set-up script is
// the first of them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, named } from '../../agent/guidance.js';
import type { Place } from '../../agent/skills/library.js';
import { readOwnFile } from '../../agent/skills/own.js';
import { hooksFileIn } from '../../agent/skills/places.js';
import { codeOf, messageOf, UsageError } from '../../host/errors.js';
import { homeFolder } from '../../host/folders.js';
import { decodeText } from '../../host/text.js';
import { posixQuote } from '../../protocol/quote.js';
import type { PendingCall } from '../folds/story.js';
import type { Log } from '../log.js';
import type { Run } from '../run.js';
import { readCall } from './hook-input.js';
import { type Hook, MAX_HOOKS_BYTES, parseHooks } from './hooks-file.js';
import type { Turn } from './repository.js';
import { AT_START, applies, keyOf, type Occasion } from './state.js';

const SETUP_SECONDS = 600;
const MAX_SETUP_BYTES = 1024 * 1024;
const MAX_REFUSED_STOPS = 3;
const PRE_COMMIT = 'pre-commit.sh';
const SETUP_CUT_OFF =
  "The repository's set-up script, .openhands/setup.sh, was cut off, and is not run again. Some of its work may be missing.";

export class Hooks {
  #hooks: Hook[];

  private constructor(hooks: Hook[]) {
    this.#hooks = hooks;
  }

  /** The user's own come first, and a repository's never replace them. */
  static async open(place: Place): Promise<Hooks> {
    const { sandbox, folders, env, writable, warn } = place;
    const readable = (path: string, reading: Promise<Hook[]>) =>
      reading.catch((error: unknown) => {
        if (!(error instanceof UsageError || codeOf(error))) throw error;
        warn(`${path} is skipped. ${messageOf(error)}`);
        return [];
      });
    const hooksIn = (path: string, directory: string, reading: Promise<Buffer>) =>
      readable(
        path,
        reading.then((bytes) => parseHooks(bytes, path, directory, warn)),
      );

    const own = hooksFileIn(homeFolder(env));
    const users = existsSync(own)
      ? await hooksIn(own, sandbox.workspace, readOwnFile(own, writable, MAX_HOOKS_BYTES + 1))
      : [];
    let setup: Hook[] | undefined;
    let projects: Hook[] | undefined;
    let preCommit: string | undefined;
    for (const { path, entries } of folders.toReversed()) {
      if (!entries.some(({ name }) => name === '.openhands')) continue;
      const folder = await listFolder(sandbox, join(path, '.openhands'));
      const [script] = named(folder, 'setup.sh');
      const [file] = named(folder, 'hooks.json');
      preCommit ??= named(folder, PRE_COMMIT)[0];
      if (script) setup ??= await readable(script, setupFrom(script, path, place));
      if (file) projects ??= await hooksIn(file, path, sandbox.files.read(file, { length: MAX_HOOKS_BYTES + 1 }));
    }
    const hooks = [...(setup ?? []), ...users, ...(projects ?? [])];
    if (preCommit && !hooks.some(({ command }) => command.toLowerCase().includes(PRE_COMMIT))) {
      warn(`${preCommit} is not run, since Glovebox installs no git hook. Call it from a Stop hook in hooks.json.`);
    }
    return new Hooks(hooks);
  }

  get watchesTools(): boolean {
    return this.#hooks.some(({ hook }) => hook === 'PreToolUse' || hook === 'PostToolUse');
  }

  setupComesDue({ log, sandbox }: Run): void {
    if (sandbox.shell.state === 'idle') this.#record(log, { hook: 'Setup' });
  }

  /** `next` is the agent's call that is about to pass the gate, if there is one. */
  comeDue(run: Run, next: PendingCall | undefined): Turn | undefined {
    const { log, sandbox } = run;
    const { conclusion, repository } = log.state;
    const due = (occasion: Occasion, tool?: string) => this.#record(log, occasion, tool);

    for (const { call, action, event } of repository.results) {
      const isLost = event.observation.kind === 'error' && event.observation.reason !== 'failed';
      // The end of the turn has hooks of its own.
      const tool = isLost || action.kind === 'finish' ? undefined : readCall(call, run.tools)?.name;
      if (tool && due({ hook: 'PostToolUse', about: call.id }, tool)) return {};
    }
    if (next) {
      const tool = next.isCutOff || next.approval ? undefined : readCall(next.call, run.tools)?.name;
      return tool && due({ hook: 'PreToolUse', about: next.call.id }, tool) ? {} : undefined;
    }
    if (conclusion) return conclusion.status === 'finished' && due({ hook: 'Stop' }) ? {} : undefined;

    if (repository.refusedStops >= MAX_REFUSED_STOPS) {
      const message = `The agent says that it is done, but a Stop hook has objected ${MAX_REFUSED_STOPS} times.`;
      return { outcome: { status: 'unverified', message } };
    }
    if (repository.isSetupCutOff) {
      log.warn(SETUP_CUT_OFF);
      log.record({ type: 'notice', reason: 'setup', text: SETUP_CUT_OFF });
    }
    // A set-up script that has appeared since the start needs the shell to itself.
    const atStart = sandbox.shell.state === 'idle' ? AT_START : [];
    const prompts = repository.messages.map(({ seq }): Occasion => ({ hook: 'UserPromptSubmit', about: `${seq}` }));
    return [...atStart, ...prompts].some((occasion) => due(occasion)) ? {} : undefined;
  }

  /** False if the occasion has no hooks, or has had them. */
  #record(log: Log, occasion: Occasion, tool?: string): boolean {
    if (log.state.repository.met.has(keyOf(occasion)) || !applies(occasion, log.settings)) return false;
    const commands = this.#hooks
      .filter(({ hook, matches }) => hook === occasion.hook && (!tool || matches(tool)))
      .map(({ command, directory, seconds, mayBlock }) => ({ command, directory, seconds, mayBlock }));
    if (commands.length > 0) log.record({ type: 'hooks_due', ...occasion, commands });
    return commands.length > 0;
  }
}

/** A shell cannot read a script with a byte-order mark or Windows' line ends, so it is given a clean copy of that. */
async function setupFrom(path: string, directory: string, { sandbox }: Place): Promise<Hook[]> {
  const bytes = await sandbox.files.read(path, { length: MAX_SETUP_BYTES + 1 });
  if (bytes.length > MAX_SETUP_BYTES) throw new UsageError('It is over 1 MiB.');
  // One character a byte, so that a script in an older encoding keeps its bytes.
  const written = bytes.toString('latin1');
  const clean = /^(?:\xff\xfe|\xfe\xff)/.test(written)
    ? Buffer.from(decodeText(bytes))
    : Buffer.from(
        written.replace(/^\xef\xbb\xbf/, '').replace(written.includes('\n') ? /\r\n/g : /\r/g, '\n'),
        'latin1',
      );
  const script = clean.equals(bytes) ? path : join(await sandbox.temporaryFolder(), 'glovebox-setup.sh');
  if (script !== path) await sandbox.files.write(script, clean);
  const command = `. ${posixQuote(script)}`;
  return [{ hook: 'Setup', command, directory, seconds: SETUP_SECONDS, mayBlock: false, matches: () => true }];
}
