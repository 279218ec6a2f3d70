// A repository's instructions for agents. They are read inside the sandbox, where a link cannot lead to the user's files.
import { dirname, join } from 'node:path';
import { decodeText, firstCharacters, revealInvisible, withCommas } from '../host/text.js';
import { GuestError } from '../sandbox/guest.js';
import type { Sandbox } from '../sandbox/sandbox.js';

/** In lower case, and in the order that they are shown. */
const FILE_NAMES = ['agents.md', 'agent.md', 'claude.md', 'gemini.md', '.cursorrules'];
const MAX_CHARACTERS = 40_000;
const MAX_FOLDER_ENTRIES = 20_000;

export interface Guidance {
  path: string;
  text: string;
}

/** From the repository's root down to the workspace, so that the nearest instructions come last. */
export async function readGuidance(sandbox: Sandbox, warn: (text: string) => void): Promise<Guidance[]> {
  const found: Guidance[] = [];
  for (const path of await candidates(sandbox)) {
    try {
      const bytes = await sandbox.files.read(path, { length: MAX_CHARACTERS * 4 + 4 });
      const whole = revealInvisible(decodeText(bytes)).trim();
      const isLong = whole.length > MAX_CHARACTERS;
      if (isLong) warn(`The agent is shown only the first ${withCommas(MAX_CHARACTERS)} characters of ${path}.`);
      const text = isLong
        ? `${firstCharacters(whole, MAX_CHARACTERS)}\n[Cut here. Read the file for the rest.]`
        : whole;
      // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
      if (text && !found.some((other) => other.text === text)) found.push({ path, text });
    } catch (error) {
      if (!(error instanceof GuestError)) throw error;
      warn(`${path} is left out: it cannot be read in the sandbox (${error.code}). Make it a file in the workspace.`);
    }
  }
  return found;
}

async function candidates({ files, workspace }: Sandbox): Promise<string[]> {
  const paths: string[] = [];
  let inWorkspace: string[] | undefined;
  for (let folder = workspace; folder !== dirname(folder); folder = dirname(folder)) {
    const listing = await files.list(folder, MAX_FOLDER_ENTRIES).catch(() => undefined);
    const names = listing?.entries.map((entry) => entry.name) ?? [];
    const here = FILE_NAMES.flatMap((wanted) => names.filter((name) => name.toLowerCase() === wanted));
    paths.unshift(...here.map((name) => join(folder, name)));
    if (names.includes('.git')) return paths;
    inWorkspace ??= [...paths];
  }
  // Outside a repository, the folders above have nothing to do with this project.
  return inWorkspace ?? [];
}
