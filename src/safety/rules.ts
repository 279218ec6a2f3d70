// Applies the user's rules. Deny and ask match generously and allow strictly, so that a doubt never lets more through.
import { posix } from 'node:path';
import type { Action } from '../events/actions.js';
import type { Rules } from '../events/confirmation.js';
import type { AnalyzerContext } from './analyzer.js';
import type { Decision } from './decide.js';
import { matchesPath, matchesWildcard, resolvePath } from './paths.js';
import { parseRule, type Rule } from './rule-syntax.js';
import { readScript, type SimpleCommand } from './shell/script.js';
import { hasOption, isOption, literal, type Word } from './shell/words.js';

/** One thing that an action does. A `name` is undefined if it is computed. */
type Part = ({ kind: 'command' } & SimpleCommand) | { kind: 'edit' | 'read' | 'tool'; name: string | undefined };

/** Undefined if the rules leave the action to the policy's mode. */
export function applyRules(action: Action, rules: Rules, context: AnalyzerContext): Decision | undefined {
  const { workspace } = context;
  const { parts, doubt, setsVariables } = partsOf(action, context);
  const firstMatch = (list: string[], isGuess: boolean) =>
    list.find((text) => {
      const rule = parseRule(text);
      return parts.some((part) => catches(rule, part, workspace, isGuess));
    });

  const denied = firstMatch(rules.deny, false);
  if (denied) return { verdict: 'deny', risk: 'high', reason: `The rule "${denied}" denies it.` };
  const asked = firstMatch(rules.ask, false);
  if (asked) return { verdict: 'ask', risk: 'high', reason: `The rule "${asked}" asks about it.` };
  const possible = firstMatch([...rules.deny, ...rules.ask], true);
  if (possible) {
    return { verdict: 'ask', risk: 'high', reason: `A part of it is computed, and may match the rule "${possible}".` };
  }
  if (doubt && rules.deny.length > 0) {
    return { verdict: 'ask', risk: 'unknown', reason: `${doubt} So the deny rules cannot be checked.` };
  }

  // A variable such as PATH or LD_PRELOAD changes what an allowed command does.
  if (doubt || setsVariables || parts.length === 0) return undefined;
  const allowing = rules.allow.map(parseRule);
  const isAllowed = parts.every((part) => allowing.some((rule) => covers(rule, part, workspace)));
  return isAllowed ? { verdict: 'allow', risk: 'low', reason: 'The rules allow it.' } : undefined;
}

function partsOf(
  action: Action,
  { workspace, directory }: AnalyzerContext,
): { parts: Part[]; doubt?: string; setsVariables?: boolean } {
  switch (action.kind) {
    case 'run_command': {
      const { commands, writes, doubt, setsVariables } = readScript(action.command, directory);
      const run = commands.map((command): Part => ({ kind: 'command', ...command }));
      const written = [...new Set(writes)].map((name): Part => ({ kind: 'edit', name }));
      return { parts: [...run, ...written], doubt, setsVariables };
    }
    case 'edit_file':
      return { parts: [{ kind: 'edit', name: resolvePath(literal(action.path), workspace) }] };
    case 'read_file':
      return { parts: [{ kind: 'read', name: resolvePath(literal(action.path), workspace) }] };
    case 'call_tool':
      return { parts: [{ kind: 'tool', name: action.tool }] };
    default:
      return { parts: [] };
  }
}

/** For allow: the command starts with exactly the rule's words. */
function covers(rule: Rule, part: Part, workspace: string): boolean {
  if (rule.kind !== part.kind || part.name === undefined) return false;
  if (rule.kind === 'tool') return matchesWildcard(rule.glob, part.name);
  if (rule.kind !== 'command') return matchesPath(rule.glob, part.name, workspace);
  return rule.words.every((pattern, at) => {
    const word = at > 0 && part.kind === 'command' ? part.args[at - 1] : literal(part.name ?? '');
    return word !== undefined && !word.isComputed && matchesWildcard(pattern, word.value);
  });
}

/** For deny and ask. With `isGuess`, whatever is computed is taken to be what the rule names. */
function catches(rule: Rule, part: Part, workspace: string, isGuess: boolean): boolean {
  if (rule.kind !== 'command' || part.kind !== 'command') {
    return covers(rule, part, workspace) || (isGuess && rule.kind === part.kind && part.name === undefined);
  }
  const [program = '', ...rest] = rule.words;
  if (!matchesWildcard(posix.basename(program), part.program)) return false;
  const mayHaveAny = isGuess && part.args.some((word) => word.isComputed);
  const options = rest.filter((word) => isOption(literal(word)));
  const operands = rest.filter((word) => !options.includes(word));
  const hasOptions = mayHaveAny || options.every((option) => holdsOption(part.args, option));
  return hasOptions && holdsOperands(part.args, operands, isGuess);
}

function holdsOption(args: Word[], option: string): boolean {
  if (args.some(({ value }) => matchesWildcard(option, value))) return true;
  if (option.startsWith('--')) return hasOption(args, option);
  return [...option.slice(1)].every((letter) => hasOption(args, `-${letter}`));
}

/** In order. Only options and their values may precede the first, so `git push` does not catch `git stash push`. */
function holdsOperands(args: Word[], patterns: string[], isGuess: boolean): boolean {
  let found = 0;
  let followsOption = false;
  for (const word of args) {
    const pattern = patterns[found];
    if (pattern === undefined || (isGuess && word.isComputed)) return true;
    if (matchesWildcard(pattern, word.value)) found += 1;
    else if (found === 0 && !followsOption && !isOption(word)) return false;
    followsOption = isOption(word);
  }
  return found === patterns.length;
}
