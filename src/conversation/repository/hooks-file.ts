// OpenHands' hooks.json. A part that is wrong is named and skipped, and the rest still holds.
import { runInNewContext } from 'node:vm';
import * as z from 'zod';
import type { Warn } from '../../agent/guidance.js';
import { HookEvent } from '../../events/actions.js';
import { isJsonObject } from '../../events/json.js';
import { readLooseJson } from '../../events/loose-json.js';
import { decodeText, encodingFault, shorten, withoutFence } from '../../host/text.js';
import type { DueHook } from './state.js';

export const MAX_HOOKS_BYTES = 256 * 1024;
const MAX_HOOKS = 100;
const DEFAULT_SECONDS = 60;
const MAX_SECONDS = 3600;
const MATCH_WITHIN_MS = 1000;
const EVENTS = HookEvent.options.filter((name) => name !== 'Setup');

const Groups = z.array(z.object({ matcher: z.string().max(1000).nullish(), hooks: z.array(z.unknown()) }));
const Command = z.object({
  type: z
    .string()
    .regex(/^\s*command\s*$/i, 'Only hooks of the type "command" are run')
    .nullish(),
  command: z
    .string()
    .trim()
    .min(1)
    .max(10_000)
    .regex(/^[^\0]*$/, 'It cannot hold a NUL'),
  timeout: z.coerce.number().positive().max(MAX_SECONDS).nullish(),
  async: z.boolean().nullish(),
});

export interface Hook extends Omit<DueHook, 'about'> {
  matches(tool: string): boolean;
}

/** They will run in `directory`. */
export function parseHooks(bytes: Buffer, path: string, directory: string, warn: Warn): Hook[] {
  const skip = (what: string, why: string) => {
    warn(`${path}: ${what} skipped. ${why}`);
    return [];
  };
  if (bytes.length > MAX_HOOKS_BYTES) return skip('all hooks are', 'The file is over 256 KiB.');
  const text = decodeText(bytes);
  const fault = encodingFault(text, bytes);
  const read = fault ? { fault } : readLooseJson(withoutFence(text));
  if ('fault' in read) return skip('all hooks are', `The file ${read.fault}`);
  const byEvent = isJsonObject(read.value) ? (read.value.hooks ?? read.value.Hooks ?? read.value) : undefined;
  if (!isJsonObject(byEvent)) return skip('all hooks are', 'Write {"EVENT": [{"hooks": [{"command": "…"}]}]}.');

  const hooks = Object.entries(byEvent).flatMap(([name, value]) => {
    const hook = EVENTS.find((event) => event.toLowerCase() === name.toLowerCase().replaceAll('_', ''));
    if (!hook) return skip(`"${shorten(name, 40)}" is`, `Hooks run at ${EVENTS.join(', ')}.`);
    const groups = Groups.safeParse(value);
    if (!groups.success) return skip(`${hook} is`, 'Write [{"matcher": "*", "hooks": [{"command": "…"}]}].');
    return groups.data.flatMap(({ matcher, hooks: commands }) => {
      const matches = matcherFor(matcher?.trim() ?? '', (why) => skip(`a hook of ${hook} is`, why));
      return commands.flatMap((given): Hook[] => {
        const { data, error } = Command.safeParse(given);
        if (!data)
          return skip(`a hook of ${hook} is`, `${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`);
        const seconds = data.timeout ?? DEFAULT_SECONDS;
        return [{ hook, command: data.command, directory, seconds, mayBlock: !data.async, matches }];
      });
    });
  });
  if (hooks.length > MAX_HOOKS) skip(`the hooks after the first ${MAX_HOOKS} are`, 'Join some in one script.');
  return hooks.slice(0, MAX_HOOKS);
}

/** A repository's expression is matched on the host, so it gets a time limit. One that fails matches nothing. */
function matcherFor(written: string, onFailure: (why: string) => void): Hook['matches'] {
  if (written === '' || written === '*') return () => true;
  const source = `^(?:${written.replace(/^\/(.*)\/$/, '$1')})$`;
  const known = new Map<string, boolean>();
  let hasFailed = false;
  return (tool) => {
    if (hasFailed) return false;
    try {
      const test = 'new RegExp(source, "i").test(tool)';
      const matches = known.get(tool) ?? runInNewContext(test, { source, tool }, { timeout: MATCH_WITHIN_MS }) === true;
      known.set(tool, matches);
      return matches;
    } catch {
      hasFailed = true;
      onFailure(`Its matcher, "${shorten(written, 80)}", is not a regular expression, or is far too slow.`);
      return false;
    }
  };
}
