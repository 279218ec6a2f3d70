// The commands, flags, exit statuses, variables and keys of files, as facts.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Facts } from './facts.js';

const literals = (words) => ({ anyOf: words.map((word) => ({ text: JSON.stringify(word) })) });

/** `program` is Commander's tree, `exits` has each ending's status, and `values` the words that commands take. */
export function commandFacts(program, exits, values = new Map()) {
  const facts = new Facts();
  const walk = (command, parent) => {
    facts.add(parent, { text: 'command' }, 'out');
    for (const [index, argument] of command.registeredArguments.entries()) {
      const shape = { anyOf: [{ text: 'word' }, ...(argument.variadic ? [{ text: 'words' }] : [])] };
      const about = { parent, isOptional: !argument.required, note: argument.name() };
      facts.add(`${parent} (${index + 1})`, shape, 'in', about);
    }
    for (const { long, short, required, mandatory, defaultValue } of command.options) {
      const text = required ? `value${defaultValue === undefined ? '' : `, by default ${defaultValue}`}` : 'switch';
      facts.add(`${parent} ${long}`, { text }, 'in', { parent, isOptional: !mandatory });
      if (short) facts.add(`${parent} ${short}`, { text: `short for ${long}` }, 'in', { parent, isOptional: true });
    }
    for (const each of command.commands) walk(each, `${parent} ${each.name()}`);
  };
  walk(program, 'glovebox');
  for (const [place, { words }] of values) if (words) facts.add(`words after ${place}`, literals(words), 'in');
  for (const [ending, status] of Object.entries(exits))
    facts.add(`exit ${ending}`, { text: `status ${status}` }, 'out');
  return facts.list();
}

/** Glovebox sets these for its own parts. No user does. */
const INTERNAL =
  /^GLOVEBOX_(MODEL_KEY|PUBLISHING_TOKEN|SCRATCH_WORKSPACE|NO_HOME_SKILLS|NO_REGISTRIES|PRIVATE_HOSTS)$|_$/;
const VARIABLE =
  /\bGLOVEBOX_[A-Z_]+|(?<=[eE]nv\.|')(?:(?:LLM|SANDBOX|PROJECTS|OPENHANDS|GITHUB|GITLAB|GITEA|FORGEJO|GH|HF|OTEL)_[A-Z_]+|[A-Z_]+_API_KEY)\b/g;

/** Those that the code names, outside its comments. */
export function variablesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => /(?<!\.test)\.ts$/.test(file));
  const code = files.map((file) => readFileSync(join(folder, file), 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, ''));
  return code.flatMap((text) => text.match(VARIABLE) ?? []).filter((name) => !INTERNAL.test(name));
}

/** `options` are the settings of a run, which are both flags and keys of the config file. */
export function settingFacts({ options, automationKeys, variables }) {
  const facts = new Facts();
  const optional = { isOptional: true };
  for (const option of options) {
    const { words } = option;
    const shape = words ? literals(words) : { anyOf: [{ text: 'value' }] };
    if (option.isList) shape.anyOf.push({ text: 'list' });
    facts.add(`config ${option.name}`, shape, 'in', optional);
  }
  for (const key of automationKeys) facts.add(`automation ${key}`, { text: 'key' }, 'in', optional);
  for (const name of variables) facts.add(`variable ${name}`, { text: 'read' }, 'in', optional);
  return facts.list();
}
