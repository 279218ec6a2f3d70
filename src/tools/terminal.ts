// The `terminal` tool: puts what the shell did into words that tell the model its next move.
import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import { firstCharacters } from '../host/text.js';
import { hintFor } from '../sandbox/hints.js';
import type { Inheritance } from '../sandbox/shell/bash.js';
import type { Progress, Shell } from '../sandbox/shell/shell.js';
import { lines, shownOutput } from './shown-output.js';
import { checkArguments, parametersOf, type Tool, type ToolContext, ToolError, type ToolResult } from './tool.js';

const DEFAULT_TIMEOUT_SECONDS = 120;
const MAX_TIMEOUT_SECONDS = 6 * 60 * 60;
/** After a control key, a program that is going to end does so quickly. */
const KEY_TIMEOUT_SECONDS = 5;
const MAX_COMMAND_CHARACTERS = 1_000_000;
/** A terminal drops what is typed past 4,095 bytes on one line. */
const MAX_INPUT_LINE_BYTES = 4000;
/** With the notes around it, a result stays within 30,000 characters. */
const MAX_OUTPUT_CHARACTERS = 27_000;
const EARLIER_OUTPUT_CHARACTERS = 8000;

const CONTROL_KEY = /^(?:C-|\^|ctrl[-+])([a-z\\])$/i;
const STOPPED_JOB = /^\[\d+\][-+ ] +Stopped /m;
const STARVED = /killed|memory|fork|temporarily unavailable|EAGAIN/i;
const NEXT_MOVES = 'Send an empty command to wait, or with is_input send a line of text, or C-c to interrupt.';

const Arguments = z.object({
  command: z.string().max(MAX_COMMAND_CHARACTERS),
  is_input: z.boolean().optional().describe('Type `command` into the running program: a line, or C-c or C-d'),
  timeout: z.number().positive().optional().describe(`Seconds to wait; default ${DEFAULT_TIMEOUT_SECONDS}`),
  reset: z.boolean().optional().describe('First end this shell and all its jobs, and start a fresh one'),
});

export const terminal: Tool<ActionOf<'run_command'>> = {
  name: 'terminal',
  description:
    'Run a bash command or script. The directory, variables and functions last between calls. ' +
    'A command that outlasts the timeout or asks for input is not killed: send an empty command to wait for more, ' +
    'or use is_input. Start a server with `CMD </dev/null >/tmp/log 2>&1 &`. ' +
    'Past 30,000 characters you get the start, the end and a file with more.',
  get parameters() {
    return parametersOf(Arguments);
  },

  parse(input) {
    const { command, is_input, timeout, reset } = checkArguments(
      Arguments,
      input.reset === true ? { command: '', ...input } : input,
    );
    if (command.includes('\0')) throw new ToolError("A command cannot hold a NUL. Make one with printf '\\0'.");
    if (is_input && command.split('\n').some((line) => Buffer.byteLength(line) > MAX_INPUT_LINE_BYTES)) {
      throw new ToolError(`A typed line can have ${MAX_INPUT_LINE_BYTES} bytes at most. Pass it in a file instead.`);
    }
    return {
      kind: 'run_command',
      command,
      isInput: is_input ?? false,
      timeoutSeconds: timeout && Math.min(timeout, MAX_TIMEOUT_SECONDS),
      reset: reset ?? false,
    };
  },

  async run({ command, isInput, timeoutSeconds, reset }, context) {
    const { shell } = context.sandbox;
    const key = CONTROL_KEY.exec(command.trim())?.[1]?.toLowerCase();
    const seconds = timeoutSeconds ?? (key ? KEY_TIMEOUT_SECONDS : DEFAULT_TIMEOUT_SECONDS);
    const isNewCommand = !isInput && !key && command.trim() !== '';
    if (reset) await shell.reset();
    if (isNewCommand) return runCommand(command, seconds, context);

    if (shell.state === 'idle') {
      const state = reset
        ? '[The shell was reset.]'
        : '[No command is running, so there is nothing to wait for or type into.]';
      return { observation: { kind: 'command' }, text: lines(await newOutput(shell, MAX_OUTPUT_CHARACTERS), state) };
    }
    if (shell.state === 'running') {
      if (key === 'c') shell.interrupt();
      else if (key) shell.type(String.fromCharCode(key.charCodeAt(0) & 0x1f));
      else if (isInput) shell.type(command.endsWith('\n') ? command : `${command}\n`);
    }
    return report(seconds, '', context);
  },
};

async function runCommand(command: string, seconds: number, context: ToolContext): Promise<ToolResult> {
  const { shell } = context.sandbox;
  let earlier = '';
  if (shell.state !== 'idle') {
    const progress = await shell.wait({ timeoutMs: 0 });
    const output = await newOutput(shell, EARLIER_OUTPUT_CHARACTERS);
    if (progress.kind === 'timed_out' || progress.kind === 'wants_input') {
      throw new ToolError(
        lines(output, `[still running: the earlier command, so this one was not run. ${NEXT_MOVES}]`),
      );
    }
    const status = 'exitCode' in progress ? `with status ${progress.exitCode}` : 'when the sandbox was lost';
    earlier = lines(output, `[The earlier command ended ${status}. Below is the new one.]`);
  }
  const inheritance = await shell.start(command);
  if (inheritance === 'displaced') {
    const text = `[This is a new shell, in the workspace, since the earlier directory is gone. This command was not run. Send it again if it is right for here.]`;
    return { observation: { kind: 'error', reason: 'not_run' }, text: lines(earlier, text) };
  }
  const preface = lines(earlier, inherited(inheritance, shell.directory));
  if (preface) context.showOutput(`${preface}\n`);
  return report(seconds, preface, context);
}

function inherited(inheritance: Inheritance | undefined, directory: string): string {
  const where = `[This is a new shell, in ${firstCharacters(directory, 1000)}.`;
  if (inheritance === 'lost') return `${where} The earlier variables, functions and jobs are gone.]`;
  if (inheritance !== 'restored') return '';
  return `${where} It kept the directory and exported variables as last saved, but not functions or jobs.]`;
}

async function report(seconds: number, preface: string, context: ToolContext): Promise<ToolResult> {
  const { sandbox, signal, showOutput } = context;
  const directoryBefore = sandbox.shell.directory;
  const progress = await sandbox.shell.wait({ timeoutMs: seconds * 1000, signal, onOutput: showOutput });
  const output = await newOutput(sandbox.shell, MAX_OUTPUT_CHARACTERS - preface.length);
  // A command can hit a cap and still succeed, but then it has as a rule said so.
  const isQuietSuccess = progress.kind === 'done' && progress.exitCode === 0 && !STARVED.test(output.slice(-8000));
  const caps = isQuietSuccess ? [] : (await sandbox.limitsHit()).map((hit) => `[${hit}]`);
  const failures = sandbox.networkFailures().flatMap((text) => (output.includes(text) ? [] : [`[${text}]`]));
  const result = (observation: ToolResult['observation'], ...notes: string[]) => ({
    observation,
    text: lines(preface, output, ...caps, ...failures, ...notes),
  });

  switch (progress.kind) {
    case 'done': {
      const { exitCode, directory } = progress;
      const moved = directory === directoryBefore ? '' : `[The directory is now ${firstCharacters(directory, 1000)}]`;
      const hints = hintsFor(output, exitCode !== 0 && sandbox.backend.isolated, sandbox.isReadOnly);
      return result({ kind: 'command', exitCode, directory }, ...hints, moved, `[exit code ${exitCode}]`);
    }
    case 'shell_ended':
      return result(
        { kind: 'command', exitCode: progress.exitCode },
        `[exit code ${progress.exitCode}] [The shell ended.]`,
      );
    case 'sandbox_lost':
      return result(
        { kind: 'error', reason: 'outcome_unknown' },
        `[${progress.reason} The outcome is unknown. The next call starts it again.]`,
      );
    default:
      if (signal.aborted)
        return result(
          { kind: 'error', reason: 'interrupted' },
          '[interrupted: the run was stopped, and this command with it]',
        );
      return result({ kind: 'command' }, `[still running: ${whyRunning(progress, seconds)}. ${NEXT_MOVES}]`);
  }
}

function whyRunning(progress: Progress, seconds: number): string {
  return progress.kind === 'wants_input' ? 'it is waiting for input' : `it has not ended after ${seconds} s`;
}

function hintsFor(output: string, failedInSandbox: boolean, isReadOnly: boolean): string[] {
  const hints = [
    failedInSandbox && hintFor(output, isReadOnly),
    STOPPED_JOB.test(output) &&
      'A job is stopped, as happens when it reads the terminal. Kill it and start it with </dev/null, or use `fg`.',
  ];
  return hints.flatMap((hint) => (hint ? [`[${hint}]`] : []));
}

function newOutput(shell: Shell, limit: number): Promise<string> {
  return shownOutput(shell.takeOutput(), limit, shell);
}
