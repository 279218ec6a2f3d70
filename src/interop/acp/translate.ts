// An agent's tool call in our own vocabulary, so that the same rules, analyzers and views apply to it.
import type { Action, FilePatch } from '../../events/actions.js';
import { isJsonObject, type JsonObject } from '../../events/json.js';
import type { Observation } from '../../events/observations.js';
import type { Call } from '../../events/reply.js';
import { posixQuote } from '../../protocol/quote.js';
import { diffOf } from '../../tools/editor/diff.js';
import type { ToolResult } from '../../tools/tool.js';
import type { ToolCall } from './messages.js';

interface Diff {
  path: string;
  oldText: string | undefined;
  newText: string;
}

export function actionOf(call: ToolCall): Action {
  const paths = pathsIn(call);
  const [path] = paths;
  const [diff, ...moreDiffs] = diffsIn(call);
  const command = call.kind === 'execute' ? commandIn(call) : undefined;
  if (command) return { kind: 'run_command', command, isInput: false, reset: false };
  if (call.kind === 'read' && path && paths.length === 1) return { kind: 'read_file', path };
  if (call.kind === 'delete' && path) {
    return { kind: 'apply_patch', files: paths.map((each) => ({ kind: 'delete', path: each })) };
  }
  if (diff && moreDiffs.length === 0 && paths.length === 1) {
    const { oldText, newText } = diff;
    const edit = oldText
      ? ({ kind: 'replace', oldText, newText } as const)
      : ({ kind: 'create', text: newText } as const);
    return { kind: 'edit_file', path: diff.path, edit };
  }
  if (path && (diff || call.kind === 'edit' || call.kind === 'move')) {
    return { kind: 'apply_patch', files: paths.flatMap((each) => patchesOf(each, diffsIn(call))) };
  }
  return { kind: 'call_tool', tool: nameOf(call), input: inputOf(call) };
}

/** For the history: under a name that every provider takes. */
export function callOf(call: ToolCall, id: string): Call {
  return { type: 'call', id, name: nameOf(call), arguments: JSON.stringify(inputOf(call)) };
}

/** Where the agent says that a command runs. */
export function directoryIn({ rawInput }: ToolCall): string | undefined {
  return [rawInput?.cwd, rawInput?.workdir, rawInput?.dir_path].find(isText);
}

export function resultOf(call: ToolCall, action: Action): Omit<ToolResult, 'images'> {
  const text = outputIn(call);
  const exitCode = exitCodeIn(call);
  if (action.kind === 'run_command' && exitCode !== undefined) {
    return { observation: { kind: 'command', exitCode }, text: `${text.trimEnd()}\n[exit code ${exitCode}]`.trim() };
  }
  if (call.status === 'failed') return { observation: { kind: 'error', reason: 'failed' }, text: text || '[failed]' };
  return { observation: observationOf(call, action), text: text || '[done]' };
}

function observationOf(call: ToolCall, action: Action): Observation {
  const files = diffsIn(call).map(({ path, oldText = '', newText }) => ({ path, diff: diffOf(oldText, newText) }));
  const [file] = files;
  if (file) return files.length === 1 ? { kind: 'file_edited', ...file } : { kind: 'files_patched', files };
  return action.kind === 'read_file' ? { kind: 'file_read', path: action.path } : { kind: 'tool_output' };
}

function nameOf({ name, kind }: ToolCall): string {
  return (name || kind || 'other').replace(/[^\w-]/g, '_').slice(0, 64);
}

function inputOf({ rawInput, title }: ToolCall): JsonObject {
  return rawInput && Object.keys(rawInput).length > 0 ? rawInput : { title: title ?? '' };
}

/** The protocol has no field for it. Most agents put it in their tool's input, and the rest in the title. */
function commandIn({ rawInput, title }: ToolCall): string | undefined {
  const given = rawInput?.command ?? rawInput?.cmd;
  if (isText(given)) return given;
  if (!Array.isArray(given)) return title;
  const quoted = (word: string) => (/^[\w/.=:,@%+-]+$/.test(word) ? word : posixQuote(word));
  return given.map((word) => quoted(String(word))).join(' ');
}

function diffsIn({ content = [] }: ToolCall): Diff[] {
  return content.flatMap(({ type, path, oldText, newText = '' }) =>
    type === 'diff' && path ? [{ path, oldText, newText }] : [],
  );
}

function pathsIn(call: ToolCall): string[] {
  const named = [...diffsIn(call), ...(call.locations ?? [])].map(({ path }) => path);
  return [...new Set(named.length > 0 ? named : [call.rawInput?.file_path, call.rawInput?.path].filter(isText))];
}

function patchesOf(path: string, diffs: Diff[]): FilePatch[] {
  const own = diffs.filter((diff) => diff.path === path);
  const [first] = own;
  if (first && first.oldText === undefined) return [{ kind: 'add', path, text: first.newText }];
  const marked = (sign: string, text = '') =>
    (text ? text.replace(/\n$/, '').split('\n') : []).map((line) => sign + line);
  const hunks = own.map(({ oldText, newText }) => ({
    anchors: [],
    lines: [...marked('-', oldText), ...marked('+', newText)],
    isAtEnd: false,
  }));
  return [{ kind: 'update', path, hunks }];
}

function outputIn({ content = [], rawOutput, output }: ToolCall): string {
  const raw = isJsonObject(rawOutput) ? [rawOutput.formatted_output, rawOutput.output] : [rawOutput];
  const shown = content.flatMap((item) => item.content?.text ?? []).join('\n');
  // Some agents wrap output in a fence, for editors that draw Markdown.
  return shown.replace(/^```\w*\n([\s\S]*?)\n?```\s*$/, '$1') || ([...raw, output].find(isText) ?? '');
}

function exitCodeIn({ rawOutput, exitCode }: ToolCall): number | undefined {
  const code = isJsonObject(rawOutput) ? (rawOutput.exit_code ?? rawOutput.exitCode) : undefined;
  return typeof code === 'number' ? code : exitCode;
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}
