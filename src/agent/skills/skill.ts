// One skill: a SKILL.md of the Agent Skills specification, or one of OpenHands' older microagents.
import * as z from 'zod';
import { UsageError } from '../../host/errors.js';
import { revealInvisible, shorten } from '../../host/text.js';
import { splitFrontMatter } from '../front-matter.js';
import { proseIn, shownText, type Warn } from '../guidance.js';

const NAME = /^[\p{Ll}\p{Lo}\p{Nd}]+(?:-[\p{Ll}\p{Lo}\p{Nd}]+)*$/u;
const MAX_NAME_CHARACTERS = 64;
const MAX_DESCRIPTION_CHARACTERS = 1024;

const Item = z.string().trim().max(200);
const List = z.union([z.array(Item).max(100), z.string().max(2000)], 'Give a list of up to 100 short texts');
const FrontMatter = z.object({
  name: Item.optional(),
  description: z.string().trim().optional(),
  triggers: List.optional(),
  paths: List.optional(),
  inputs: z.array(z.object({ name: Item, description: z.string().optional() })).optional(),
  'disable-model-invocation': z.string().optional(),
});

/** A file that may hold a skill. */
export interface SkillFile {
  path: string;
  /** The name of a SKILL.md's folder, or a microagent's path without `.md`. */
  defaultName: string;
  format: 'skill' | 'microagent';
  /** The project folder that its globs start from. Absent for one of the user's own. */
  project?: string;
}

export interface Skill extends Omit<SkillFile, 'defaultName'> {
  name: string;
  description: string;
  body: string;
  /** `listed` is loaded when the model asks. `triggered` waits for a keyword, a path or `/NAME`. */
  use: 'listed' | 'always' | 'triggered';
  keywords: string[];
  globs: string[];
}

/** Throws a UsageError that says what is wrong with it. */
export function parseSkill({ defaultName, ...file }: SkillFile, bytes: Buffer, warn: Warn): Skill {
  const { fields, body } = splitFrontMatter(proseIn(bytes, file.path, warn));
  const { data, error } = FrontMatter.safeParse(fields);
  if (!data) throw new UsageError(error.issues.map(({ path, message }) => `"${path[0]?.toString()}": ${message}.`)[0]);
  const name = (data.name ?? defaultName).normalize().toLowerCase();
  const description = shorten(revealInvisible(data.description ?? '').replace(/\s+/g, ' '), MAX_DESCRIPTION_CHARACTERS);
  if (file.format === 'skill') checkAgainstSpecification(name, defaultName, description);
  if (fields.mcp_tools) warn(`The mcp_tools of ${file.path} are not started. Name them among your own MCP servers.`);

  const globs = itemsOf(data.paths);
  const keywords = globs.length > 0 ? [] : itemsOf(data.triggers);
  const inputs = (data.inputs ?? []).map((input) => `\n- ${input.name}: ${input.description ?? ''}`);
  const needs = inputs.length > 0 ? `\n\nTake these inputs from the user's message:${inputs.join('')}` : '';
  const isHidden = globs.length > 0 || /^(?:true|yes|on)$/i.test(data['disable-model-invocation'] ?? '');
  const waits = isHidden || (file.format === 'microagent' && keywords.length + inputs.length > 0);
  const use = waits ? 'triggered' : file.format === 'skill' ? 'listed' : 'always';
  const shown = shownText(body.trim() + needs, file.path, warn);
  return { ...file, name: revealInvisible(name), description, body: shown, use, keywords, globs };
}

function checkAgainstSpecification(name: string, folder: string, description: string): void {
  if (!description) throw new UsageError('It needs front matter, between two lines of "---", with a description.');
  if (name.length > MAX_NAME_CHARACTERS || !NAME.test(name)) {
    throw new UsageError('Its name must be up to 64 letters and digits, with single hyphens between them.');
  }
  if (name !== folder.normalize().toLowerCase()) {
    throw new UsageError(`Its name, "${name}", must be that of its folder.`);
  }
}

/** One text is a list with commas, other than those in a glob's braces. */
function itemsOf(list: string | string[] = []): string[] {
  const items = typeof list === 'string' ? list.split(/,(?![^{]*\})/) : list;
  return items.map((item) => item.trim()).filter(Boolean);
}
