// A repository's instructions for agents. They are read inside the sandbox, where a link cannot lead to the user's files.
import { dirname, join } from 'node:path';
import { decodeText, encodingFault, firstCharacters, revealInvisible, withCommas } from '../host/text.js';
import type { Listing } from '../sandbox/files.js';
import { GuestError } from '../sandbox/guest.js';
import type { Sandbox } from '../sandbox/sandbox.js';

/** In lower case, and in the order that they are shown. */
const FILE_NAMES = ['agents.md', 'agent.md', 'claude.md', 'gemini.md', '.cursorrules'];
const MAX_CHARACTERS = 40_000;
const MAX_FOLDER_ENTRIES = 20_000;
/** Enough to tell that a file is too long, in any encoding. */
export const MAX_GUIDANCE_BYTES = MAX_CHARACTERS * 4 + 4;

export type Warn = (text: string) => void;

export interface Guidance {
  path: string;
  text: string;
  /** It comes from the user's home folder, not from the repository. */
  isUsers?: boolean;
}

export interface Folder {
  path: string;
  entries: Listing['entries'];
}

/** From the repository's root down to the workspace, so that the nearest instructions come last. */
export async function projectFolders(sandbox: Sandbox): Promise<Folder[]> {
  const folders: Folder[] = [];
  for (let path = sandbox.workspace; path !== dirname(path); path = dirname(path)) {
    const folder = await listFolder(sandbox, path);
    folders.unshift(folder);
    if (folder.entries.some(({ name }) => name === '.git')) return folders;
  }
  // Outside a repository, the folders above have nothing to do with this project.
  return folders.slice(-1);
}

/** One that is missing or closed to the agent is empty. */
export async function listFolder({ files }: Sandbox, path: string): Promise<Folder> {
  const listing = await files.list(path, MAX_FOLDER_ENTRIES).catch(() => undefined);
  return { path, entries: listing?.entries ?? [] };
}

/** The paths of the entries with this name, which is given in lower case, in any case. */
export function named({ path, entries }: Folder, wanted: string): string[] {
  return entries.filter(({ name }) => name.toLowerCase() === wanted).map(({ name }) => join(path, name));
}

export async function readGuidance(sandbox: Sandbox, folders: readonly Folder[], warn: Warn): Promise<Guidance[]> {
  const found: Guidance[] = [];
  for (const path of folders.flatMap((folder) => FILE_NAMES.flatMap((name) => named(folder, name)))) {
    try {
      const bytes = await sandbox.files.read(path, { length: MAX_GUIDANCE_BYTES });
      const text = shownText(proseIn(bytes, path, warn), path, warn);
      // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
      if (text && !found.some((other) => other.text === text)) found.push({ path, text });
    } catch (error) {
      if (!(error instanceof GuestError)) throw error;
      warn(`${path} is left out: it cannot be read in the sandbox (${error.code}). Make it a file in the workspace.`);
    }
  }
  return found;
}

/** Instructions with a few letters lost are better than none, so another encoding is only remarked on. */
export function proseIn(bytes: Buffer, path: string, warn: Warn): string {
  const text = decodeText(bytes);
  // A file that was read only in part may end within a character.
  const fault = encodingFault(text.slice(0, MAX_CHARACTERS), bytes);
  if (fault) warn(`${path} ${fault}`);
  return text;
}

/** Of bounded length, and with nothing in it that a reviewer of the file could not see. */
export function shownText(written: string, path: string, warn: Warn): string {
  const whole = revealInvisible(written).trim();
  if (whole.length <= MAX_CHARACTERS) return whole;
  warn(`The agent is shown only the first ${withCommas(MAX_CHARACTERS)} characters of ${path}.`);
  return `${firstCharacters(whole, MAX_CHARACTERS)}\n[Cut here. Read the file for the rest.]`;
}

export function quoteGuidance({ path, text, isUsers }: Guidance): string {
  const whose = isUsers ? "The user's" : "The repository's";
  return `${whose} own instructions, from ${revealInvisible(path)}:\n<instructions>\n${text}\n</instructions>`;
}
