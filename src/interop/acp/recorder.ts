// Writes what an agent says of one turn into the log. Each tool call becomes a reply, an action and an observation, as
// our own agent's does. The action of one that the agent did not ask about is marked as reported.
import type { PendingCall } from '../../conversation/folds/story.js';
import { failure, recordResult } from '../../conversation/gate.js';
import type { Run } from '../../conversation/run.js';
import type { Action, Task } from '../../events/actions.js';
import type { Reply, ReplyPart } from '../../events/reply.js';
import { GloveboxError } from '../../host/errors.js';
import { lastCharacters } from '../../host/text.js';
import { maskedJson } from './masked.js';
import type { ToolCall, Update } from './messages.js';
import { isGuarded } from './permission.js';
import { actionOf, callOf, resultOf } from './translate.js';

const MAX_OPEN_CALLS = 200;
const MAX_TEXT_CHARACTERS = 4_000_000;
const MAX_OUTPUT_CHARACTERS = 200_000;
const TASK_STATUSES = new Map<unknown, Task['status']>([
  ['in_progress', 'in_progress'],
  ['completed', 'done'],
]);

interface Open {
  call: ToolCall;
  /** Set once its action is in the log. */
  logged?: { id: string; action: Action };
}

const diffsOf = ({ content = [] }: ToolCall) => content.filter(({ type }) => type === 'diff');

export class Recorder {
  readonly #run: Run;
  /** What it has said since the last reply. */
  #parts: Extract<ReplyPart, { text: string }>[] = [];
  #size = 0;
  /** By the agent's own ids. */
  readonly #open = new Map<string, Open>();
  readonly #closed = new Set<string>();

  constructor(run: Run) {
    this.#run = run;
  }

  get hasOpenCalls(): boolean {
    return this.#open.size > 0;
  }

  say(type: 'text' | 'reasoning', text: string): void {
    const { log, onDelta } = this.#run;
    this.#size += text.length;
    if (this.#size > MAX_TEXT_CHARACTERS) throw new GloveboxError('The agent wrote over 4,000,000 characters at once.');
    const last = this.#parts.at(-1);
    if (last?.type === type) last.text += text;
    else this.#parts.push({ type, text });
    // A secret may be split between two pieces, so only the whole can be masked.
    if (log.secrets.names.length === 0) onDelta({ type, text });
  }

  /** Logs what has been said. A `complete` reply ends the turn. */
  end(ending: Reply['ending']): void {
    if (ending === 'complete' || this.#parts.length > 0) this.#reply([], ending);
  }

  async plan({ entries }: Extract<Update, { sessionUpdate: 'plan' }>): Promise<void> {
    const { log } = this.#run;
    const tasks = entries.map(({ content, status }): Task => {
      return { title: content, notes: '', status: TASK_STATUSES.get(status) ?? 'todo' };
    });
    if (JSON.stringify(tasks) === JSON.stringify(log.state.tasks)) return;
    const { call } = this.#announce({
      toolCallId: '',
      name: 'task_tracker',
      rawInput: { command: 'plan', task_list: tasks },
    });
    log.record({ type: 'action', callId: call.id, action: { kind: 'track_tasks', tasks }, isReported: true });
    const text = tasks.map(({ title, status }) => `[${status}] ${title}`).join('\n') || '[no tasks]';
    await recordResult(log, call.id, { observation: { kind: 'tasks', tasks }, text });
  }

  /** True if that was the call's end. */
  async update(update: ToolCall, { isNew }: { isNew: boolean }): Promise<boolean> {
    const { log, checkpointer, signal } = this.#run;
    if (!isNew && this.#closed.has(update.toolCallId)) return false;
    const open = this.#merged(update);
    const { status, kind, toolCallId } = open.call;
    // A command may take long, so it is shown at once. Under a policy, Codex says "in progress" and only then asks.
    if (status === 'in_progress' && kind === 'execute' && !isGuarded(log.settings.confirmation)) {
      open.logged ??= this.#report(open.call);
    }
    if (status !== 'completed' && status !== 'failed') return false;
    const { id, action } = open.logged ?? this.#report(open.call);
    this.forget(toolCallId);
    await recordResult(log, id, resultOf(open.call, action));
    checkpointer.recordSoon(signal);
    return true;
  }

  /** Logs the call that the agent asks about. */
  async ask(update: ToolCall): Promise<{ call: ToolCall; pending: PendingCall }> {
    const open = this.#merged({ ...update, status: 'pending' });
    if (open.logged) {
      const result = { observation: { kind: 'tool_output' }, text: '[the agent asks again about this call]' } as const;
      await recordResult(this.#run.log, open.logged.id, result);
      open.logged = undefined;
    }
    return { call: open.call, pending: this.#announce(open.call) };
  }

  /** The call that was asked about has passed the gate. */
  start(toolCallId: string, id: string, action: Action): void {
    const open = this.#open.get(toolCallId);
    // What it showed with its question is no part of the result.
    if (open) Object.assign(open, { logged: { id, action }, call: { ...open.call, content: diffsOf(open.call) } });
    this.#run.log.record({ type: 'action', callId: id, action });
  }

  /** Whatever more the agent says of this call is passed over. */
  forget(toolCallId: string): void {
    this.#open.delete(toolCallId);
    this.#closed.add(toolCallId);
  }

  /** Closes the calls whose end never came. One that was only announced leaves no trace. */
  async closeAll(): Promise<void> {
    for (const [toolCallId, { call, logged }] of this.#open) {
      const started = logged ?? (call.status === 'in_progress' ? this.#report(call) : undefined);
      const result = failure(
        'interrupted',
        '[interrupted: the turn ended before the agent told the end of this action]',
      );
      if (started) await recordResult(this.#run.log, started.id, result);
      this.forget(toolCallId);
    }
  }

  /** An update holds only what has changed. A diff stays, since the result's text often takes its place. */
  #merged({ toolCallId, kind, status, _meta: meta, ...rest }: ToolCall): Open {
    const open = this.#open.get(toolCallId) ?? { call: { toolCallId } };
    const piece = (meta?.terminal_output_delta ?? meta?.terminal_output)?.data;
    const output = piece && lastCharacters((open.call.output ?? '') + piece, MAX_OUTPUT_CHARACTERS);
    const terminal = { output: output || undefined, exitCode: meta?.terminal_exit?.exit_code };
    const given = Object.entries({ kind, status, ...terminal, ...maskedJson(rest, this.#run.log.secrets) });
    const diffs = diffsOf(open.call);
    open.call = { ...open.call, ...Object.fromEntries(given.filter(([, value]) => value !== undefined)) };
    const { content = [] } = open.call;
    if (!content.some(({ type }) => type === 'diff')) open.call.content = [...diffs, ...content];
    this.#open.set(toolCallId, open);
    this.#closed.delete(toolCallId);
    if (this.#open.size <= MAX_OPEN_CALLS) return open;
    throw new GloveboxError(`The agent has more than ${MAX_OPEN_CALLS} tool calls open at once.`);
  }

  #report(call: ToolCall): { id: string; action: Action } {
    const { id } = this.#announce(call).call;
    const action = actionOf(call);
    this.#run.log.record({ type: 'action', callId: id, action, isReported: true });
    return { id, action };
  }

  #announce(call: ToolCall): PendingCall {
    const { state } = this.#run.log;
    const id = `call_${state.seq + 1}`;
    this.#reply([callOf(call, id)], 'complete');
    const pending = state.pending.find((each) => each.call.id === id);
    if (!pending) throw new Error('A call that was just logged is not pending.');
    return pending;
  }

  #reply(calls: ReplyPart[], ending: Reply['ending']): void {
    const said = this.#parts.splice(0).map((part) => ({ ...part, text: part.text.toWellFormed() }));
    this.#size = 0;
    this.#run.log.record({ type: 'reply', parts: [...said, ...calls], ending, isReported: true });
  }
}
