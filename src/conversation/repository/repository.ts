// What a repository, and the user's home folder, add to a run: instructions, skills, a set-up script and hooks. They
// are read at its start. The code for skills and hooks is loaded only if there is a folder that could hold some.
import { existsSync } from 'node:fs';
import type { Surroundings } from '../../agent/agent.js';
import { type Guidance, projectFolders, quoteGuidance, readGuidance } from '../../agent/guidance.js';
import { NestedGuidance, touchedPaths } from '../../agent/nested-guidance.js';
import type { Library, Place } from '../../agent/skills/library.js';
import { hooksFileIn, ownSkillFolders, ownSubagentFolders } from '../../agent/skills/places.js';
import type { Subagent } from '../../agent/subagents.js';
import { homeFolder } from '../../host/folders.js';
import { revealInvisible } from '../../host/text.js';
import { parseVolume } from '../../sandbox/mounts/volumes.js';
import type { Tool } from '../../tools/tool.js';
import type { Outcome, PendingCall } from '../folds/story.js';
import type { Run } from '../run.js';
import { unlessAborted } from '../unless-aborted.js';
import type { Hooks } from './hooks.js';

/** What is over this waits for the next time that it comes up. */
const MAX_CHARACTERS_AT_ONCE = 80_000;

/** The repository took the turn. Without an outcome the loop goes on, and looks again at what is pending. */
export type Turn = { outcome?: Outcome };

interface Contents {
  guidance: Guidance[];
  nested: NestedGuidance;
  library: Library | undefined;
  hooks: Hooks | undefined;
  subagents: Subagent[];
}

export class Repository {
  #reading: Promise<Contents> | undefined;
  /** The last event that was looked at for triggers. */
  #seen = 0;

  async overview(run: Run): Promise<Pick<Surroundings, 'guidance' | 'skills'>> {
    const { guidance, library } = await this.#contents(run);
    const more = library?.overview();
    return { guidance: [...guidance, ...(more?.guidance ?? [])], skills: more?.skills };
  }

  async tools(run: Run): Promise<readonly Tool[]> {
    return (await this.#contents(run)).library?.tools ?? [];
  }

  async subagents(run: Run): Promise<Subagent[]> {
    return (await this.#contents(run)).subagents;
  }

  async hasToolHooks(run: Run): Promise<boolean> {
    return Boolean((await this.#contents(run)).hooks?.watchesTools);
  }

  /** For a sub-agent. Nothing is read again, so an agent cannot edit a hook away and then delegate. */
  branch(): Repository {
    const branch = new Repository();
    branch.#reading = this.#reading;
    return branch;
  }

  /** Runs the set-up script if it is due. Returns an outcome only if the run cannot go on. */
  async setUp(run: Run): Promise<Outcome | undefined> {
    const { log, signal } = run;
    const { hooks } = await unlessAborted(this.#contents(run), signal);
    if (log.state.pending.length === 0 && !log.state.conclusion) hooks?.setupComesDue(run);
    for (let [next] = log.state.pending; next?.hook?.hook === 'Setup'; [next] = log.state.pending) {
      signal.throwIfAborted();
      const turn = await this.takeTurn(run, next);
      if (turn?.outcome) return turn.outcome;
    }
    return undefined;
  }

  /** Comes before each pending call, and with no `next` before each step and the end of the turn. */
  async takeTurn(run: Run, next?: PendingCall): Promise<Turn | undefined> {
    if (next?.hook) return { outcome: await (await import('./run-hook.js')).runHook(next, next.hook, run) };
    const contents = await this.#contents(run);
    if (!next && !run.log.state.conclusion) await this.#showInstructions(contents, run);
    return contents.hooks?.comeDue(run, next);
  }

  #contents(run: Run): Promise<Contents> {
    this.#reading ??= read(run);
    return this.#reading;
  }

  /** In a notice at the end of the history, so that the request still extends the one before it. */
  async #showInstructions({ nested, library, guidance }: Contents, { log, sandbox }: Run): Promise<void> {
    const { messages, results, shown } = log.state.repository;
    const said = messages.filter(({ seq }) => seq > this.#seen).map(({ text }) => text);
    const fresh = results.filter(({ event }) => event.seq > this.#seen);
    const start = sandbox.resolve(log.settings.sandbox.workdir ?? sandbox.workspace);
    const paths = fresh.flatMap(({ action, event, directory = start }) =>
      touchedPaths(action, event.observation, directory),
    );
    this.#seen = log.state.seq;

    let room = MAX_CHARACTERS_AT_ONCE;
    const isDue = (path: string) => room > 0 && !shown.has(log.secrets.mask(path));
    const show = (path: string, text: string) => {
      room -= text.length;
      log.record({ type: 'notice', reason: 'guidance', text, paths: [path] });
    };
    for (const path of new Set(paths)) {
      for (const found of await nested.above(path)) {
        if (!isDue(found.path) || guidance.some(({ text }) => text === found.text)) continue;
        show(found.path, `${quoteGuidance(found)}\nThey apply to all that is in that folder.`);
      }
    }
    if (!library) return;
    for (const skill of library.triggeredBy({ messages: said, paths, isUser: !log.settings.parent })) {
      if (isDue(library.pathOf(skill))) show(library.pathOf(skill), await library.load(skill, sandbox));
    }
  }
}

async function read({ sandbox, log, env, agent }: Run): Promise<Contents> {
  const warn = (text: string) => log.warn(revealInvisible(text));
  const folders = await projectFolders(sandbox);
  const has = (wanted: string) => folders.some(({ entries }) => entries.some(({ name }) => name === wanted));
  const home = homeFolder(env);
  const hasSkills = has('.agents') || has('.openhands') || ownSkillFolders(env).some(existsSync);
  const hasSubagents = has('.agents') || has('.openhands') || ownSubagentFolders(env).some(existsSync);
  const hasHooks = log.settings.hooks !== false && (has('.openhands') || existsSync(hooksFileIn(home)));
  const volumes = log.settings.sandbox.volumes.map(parseVolume).filter(({ access }) => access === 'rw');
  const place: Place = {
    sandbox,
    folders,
    env,
    writable: [sandbox.workspace, ...volumes.map(({ host }) => host)],
    warn,
  };
  return {
    guidance: await readGuidance(sandbox, folders, warn),
    nested: new NestedGuidance(sandbox, folders.at(-1), warn),
    library: hasSkills ? await (await import('../../agent/skills/library.js')).Library.open(place) : undefined,
    hooks: hasHooks ? await (await import('./hooks.js')).Hooks.open(place) : undefined,
    subagents: hasSubagents
      ? await (await import('../../agent/subagent-files.js')).readSubagents(place, agent.model)
      : [],
  };
}
