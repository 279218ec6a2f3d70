import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Flags } from '../../choices/choices.js';
import { seconds, wholeNumber } from '../../choices/values.js';
import { makeTasks } from '../../eval/benchmarks/repository/make.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { counted, shorten } from '../../host/text.js';
import { stopSignal } from '../attend.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';
import { contestantFrom, read } from './eval-run.js';

type Text = 'setup' | 'revisions' | 'commits' | 'limit' | 'testTime' | 'testFiles';
type MakeFlags = Flags & Partial<Record<Text, string>> & { test: string; out: string };

export default async function evalMake(repository: string, flags: MakeFlags): Promise<number> {
  const { test, setup, revisions, testFiles, out } = flags;
  if (existsSync(out)) throw new UsageError(`${out} exists already. Remove it, or name another file.`);
  const signal = stopSignal();
  const examined = makeTasks({
    repository,
    test,
    setup,
    revisions,
    testFiles,
    signal,
    commits: read('--commits', flags.commits, wholeNumber),
    limit: read('--limit', flags.limit, wholeNumber),
    seconds: read('--test-time', flags.testTime, seconds),
    // The sandbox that the controls will get.
    conversation: (await contestantFrom({ ...flags, agent: ['null'] })).conversation,
  });
  let made = 0;
  let firstFailure: string | undefined;
  try {
    for await (const found of examined) {
      const outcome = 'task' in found ? 'a task' : found.reason;
      print(
        `${found.commit.slice(0, 10)} ${shorten(found.subject, 60)}: ${outcome}\n`,
        'task' in found ? 'green' : 'plain',
      );
      if ('task' in found) {
        mkdirSync(dirname(out), { recursive: true });
        appendFileSync(out, `${JSON.stringify(found.task)}\n`);
        made += 1;
      } else firstFailure ??= found.output;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  if (made > 0) print(`\n${counted(made, 'task')}. Next: glovebox eval run repository --data ${out} --out DIR\n`);
  if (signal.aborted) return EXIT.interrupted;
  if (made > 0) return EXIT.finished;
  const advice = firstFailure
    ? `Check --setup, --test and --allow-host. The first failure was:\n${firstFailure}`
    : 'Try more --commits, or name the tests with --test-files.';
  throw new GloveboxError(`No commit has tests that fail before it and pass after. ${advice}`);
}
