import * as z from 'zod';
import { GloveboxError } from '../../host/errors.js';
import { lastCharacters } from '../../host/text.js';
import { GuestError } from '../../sandbox/guest.js';
import type { Score, TaskSandbox, Trial } from '../benchmark.js';
import { applyPatch, takePatch } from './patch.js';
import { GitFailed } from './script.js';

export const Commit = z.string().regex(/^[0-9a-f]{7,64}$/i, 'Expected the id of a commit');

function fromJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** A list, or a string that holds one as JSON. */
export const TestNames = z.preprocess(fromJson, z.array(z.string()));

export const OUTPUT_KEPT = 8000;
const SETUP_SECONDS = 1800;

export function issuePrompt(folder: string, issue: string, environment: string): string {
  return `The repository in ${folder} needs this change:

<issue>
${issue.trim()}
</issue>

Make the change there. ${environment}

Your work will be judged by tests that you cannot see, among them the repository's present ones, so solve the problem \
in general and break nothing else. Edits to those tests' files are discarded. Nobody can answer questions.`;
}

export class SetUpFailed extends GloveboxError {}

export async function setUp(sandbox: TaskSandbox, command: string): Promise<void> {
  const { exitCode, output } = await sandbox.run(command, { seconds: SETUP_SECONDS, cwd: sandbox.workspace });
  if (exitCode === 0) return;
  throw new SetUpFailed(`The set-up command ended with status ${exitCode}:\n${lastCharacters(output.trim(), 2000)}`);
}

export async function applyReference({ sandbox, signal }: Trial, patch: string, cwd: string): Promise<string> {
  const problem = await applyPatch(sandbox, patch, { cwd, signal });
  if (problem) throw new GloveboxError(problem);
  return 'I applied the reference patch.';
}

export interface Scoring {
  /** The repository's folder. Default: each sandbox's workspace. */
  cwd?: string;
  /** A sandbox with the repository as the agent got it. */
  open(): Promise<TaskSandbox>;
  test(sandbox: TaskSandbox): Promise<Score>;
}

/** An empty patch never resolves a task. The tests still run, so that the agent `null` shows a task that is broken. */
export async function scorePatch({ sandbox, signal }: Trial, { cwd, open, test }: Scoring): Promise<Score> {
  let patch: string;
  try {
    patch = await takePatch(sandbox, { cwd, signal });
  } catch (error) {
    // The sandbox refuses if the agent has removed the folder itself.
    if (!(error instanceof GitFailed || error instanceof GuestError)) throw error;
    return { resolved: false, failure: 'no patch could be taken', details: { git_patch: '', output: error.message } };
  }
  const fresh = await open();
  const output = patch && (await applyPatch(fresh, patch, { cwd, signal }));
  if (output) return { resolved: false, failure: 'patch does not apply', details: { git_patch: patch, output } };
  const score = await test(fresh);
  const details = { git_patch: patch, ...score.details };
  if (patch) return { ...score, details };
  return { resolved: false, failure: score.resolved ? 'tests pass with no patch' : 'no patch', details };
}
