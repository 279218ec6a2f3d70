// What a sub-agent is: a prompt, a choice among its parent's tools, and limits that can only be tighter than the parent's.
import { UsageError } from '../host/errors.js';
import { checkKeys, positive } from '../host/options.js';
import { shorten } from '../host/text.js';
import type { Model } from '../model/model.js';

export const MAX_SUBAGENTS = 50;
const MAX_INSTRUCTION_CHARACTERS = 40_000;
const MAX_DESCRIPTION_CHARACTERS = 4000;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_. -]{0,63}$/u;

export interface Subagent {
  /** Its letter case does not count. */
  name: string;
  /** Tells the parent when to use it. */
  description: string;
  /** Added to its system prompt. */
  instructions: string;
  /** Names among the parent's tools. It always has `finish`. Default: all of them. */
  tools?: readonly string[];
  /** It cannot change the workspace, nor can the sub-agents below it. */
  readOnly?: boolean;
  /** Default: the parent's. */
  model?: Model;
  /** For each of its runs, within the parent's budget. Default: 100 iterations. */
  limits?: { iterations?: number; budget?: number };
  /** Asks at least this often, whatever the conversation's policy is. */
  confirm?: 'risky' | 'always';
}

const KEYS: (keyof Subagent)[] = [
  'name',
  'description',
  'instructions',
  'tools',
  'readOnly',
  'model',
  'limits',
  'confirm',
];

export function checkSubagents(given: readonly Subagent[] = []): Subagent[] {
  if (Array.isArray(given) && given.length <= MAX_SUBAGENTS) return given.map(checkSubagent);
  throw new UsageError(`\`subagents\` must be a list of at most ${MAX_SUBAGENTS}.`);
}

export function checkSubagent(given: Subagent): Subagent {
  checkKeys(given, KEYS, 'A sub-agent');
  const { name, description, instructions, tools = [], model, limits = {}, confirm } = given;
  if (typeof name !== 'string' || !NAME.test(name)) {
    const shown = shorten(String(name), 80);
    throw new UsageError(`"${shown}" cannot name a sub-agent. Use up to 64 letters, digits, "_" and "-".`);
  }
  const need = (isMet: boolean, what: string) => {
    if (!isMet) throw new UsageError(`The sub-agent "${name}" needs ${what}.`);
  };
  const fits = (text: unknown, most: number) => typeof text === 'string' && text.length <= most;
  need(fits(description, MAX_DESCRIPTION_CHARACTERS), 'a description of at most 4,000 characters');
  need(fits(instructions, MAX_INSTRUCTION_CHARACTERS), 'instructions of at most 40,000 characters');
  need(Array.isArray(tools) && tools.every((tool) => typeof tool === 'string'), 'a list of names as `tools`');
  need(model === undefined || typeof model?.complete === 'function', 'new Model(NAME) as `model`');
  need([undefined, 'risky', 'always'].includes(confirm), '"risky" or "always" as `confirm`');
  checkKeys(limits, ['iterations', 'budget'], `The limits of "${name}"`);
  for (const [limit, value] of Object.entries(limits)) {
    if (value !== undefined) positive(value, `The limit "${limit}" of "${name}"`);
  }
  return { ...given, name: name.toLowerCase() };
}
