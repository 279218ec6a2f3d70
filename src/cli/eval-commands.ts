// The subcommands of `glovebox eval`. Each one's code is loaded only when it is asked for.
import type { Command } from 'commander';
import { withRunFlags } from './run-flags.js';

const collect = (given: string, earlier: string[] = []) => [...earlier, given];

export function addEvalCommands(program: Command, setStatus: (status: number) => void): void {
  const group = program.command('eval').description('score an agent on a benchmark, and compare runs');

  function command<Args extends unknown[]>(
    usage: string,
    description: string,
    load: () => Promise<{ default: (...args: Args) => Promise<number> }>,
  ): Command {
    const action = async (...args: Args) => setStatus(await (await load()).default(...args));
    return group.command(usage).description(description).action(action);
  }

  withRunFlags(
    command('run <benchmark>', 'run a benchmark, or resume it', () => import('./commands/eval-run.js'))
      .requiredOption('--out <DIR>', 'for the results; the same folder resumes')
      .option('--data <PATH>', "a file, a folder, or OWNER/NAME on Hugging Face (default: the benchmark's own)")
      .option('--config <NAME>', 'of the data set on Hugging Face')
      .option('--split <NAME>', 'of the data set on Hugging Face')
      .option('--set <KEY=VALUE>', "one of the benchmark's own options; may be repeated", collect)
      .option('--agent <NAME>', 'as for `run`, or the controls reference and null', collect)
      .option('--id <ID>', 'only this instance; may be repeated', collect)
      .option('--ids <FILE>', 'only the instances listed there, one a line')
      .option('--limit <N>', 'only the first N instances')
      .option('--workers <N>', 'instances at once (default: 1)')
      .option('--repeats <N>', 'run each instance N times, for pass@k (default: 1)')
      .option('--error-retries <N>', 'after an infrastructure error (default: 2)')
      .option('--total-budget <USD>', 'for the whole run; --max-budget is for each instance')
      .option('--judge-model <NAME[,URL]>', 'grades answers and plays users, where a benchmark needs it')
      .option('--keep', 'keep each conversation and its workspace')
      .option('--json', 'print report.json, and no progress'),
    { except: ['agent', 'workspace', 'mode', 'plan', 'checkpoints', 'port', 'git-remote'] },
  );
  withRunFlags(
    command('make <repository>', "make tasks out of a repository's history", () => import('./commands/eval-make.js'))
      .requiredOption('--test <COMMAND>', 'runs the tests')
      .requiredOption('--out <FILE>', 'for the tasks, as JSON Lines')
      .option('--setup <COMMAND>', 'makes a new checkout ready for the tests')
      .option('--revisions <RANGE>', 'such as v1.0..main (default: what is checked out)')
      .option('--commits <N>', 'look at the newest N commits (default: 200)')
      .option('--limit <N>', 'stop at N tasks (default: 50)')
      .option('--test-time <TIME>', 'for one run of the tests (default: 10m)')
      .option('--test-files <REGEX>', 'the paths that are tests (default: the usual names)'),
    { only: ['Sandbox', 'Network', 'volume'], except: ['port', 'git-remote'] },
  );
  command('compare <a> <b>', 'set two runs side by side', () => import('./commands/eval-compare.js'))
    .option('--html <FILE>', 'also write a page')
    .option('--json', 'print JSON');
  command('list', 'show the benchmarks and their options', () => import('./commands/eval-list.js'));
}
