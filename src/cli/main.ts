// The command line: reads the arguments, loads the one command that they name, and turns its end into an exit status.
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { GloveboxError, messageOf, UsageError } from '../host/errors.js';
import { packageFile } from '../host/folders.js';
import { EXIT } from './exit-status.js';
import { addRunOptions } from './options.js';
import { complain, drained } from './output.js';

const JSON_HELP = 'print the events, one a line, and nothing else';

let status: number = EXIT.finished;

/** A command's code is loaded only when it is the one that was asked for. */
function lazily<Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<number> }>) {
  return async (...args: Args) => {
    status = await (await load()).default(...args);
  };
}

const program = new Command('glovebox')
  .description('Runs a coding agent in a sandbox, and keeps a log that survives a crash.')
  .version(JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version)
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

addRunOptions(program.command('run'))
  .description('start a conversation and run it to its end')
  .argument('[task]', 'what the agent should do, in quotes')
  .option('-f, --file <FILE>', 'read the task from a file, or from standard input with "-"')
  .option('--json', JSON_HELP)
  .action(lazily(() => import('./commands/run.js')));

addRunOptions(program.command('resume'))
  .description('carry on a conversation, with its earlier settings unless a flag changes them')
  .argument('<id>', 'the conversation, or the start of its id')
  .argument('[message]', 'a further message to the agent')
  .option('-f, --file <FILE>', 'read the message from a file, or from standard input with "-"')
  .option('--json', JSON_HELP)
  .action(lazily(() => import('./commands/resume.js')));

program
  .command('list')
  .description('show the conversations, most recently active first')
  .option('--limit <N>', 'how many to show', '50')
  .option('--json', 'print one JSON object a line')
  .action(lazily(() => import('./commands/list.js')));

program
  .command('log')
  .description("show a conversation's log")
  .argument('<id>')
  .option('--full', 'do not shorten long output')
  .option('--json', JSON_HELP)
  .action(lazily(() => import('./commands/log.js')));

program
  .command('send')
  .description('give a conversation a message, which the agent gets before its next step')
  .argument('<id>')
  .argument('<message>')
  .action(lazily(() => import('./commands/send.js')));

program
  .command('stop')
  .description('interrupt a run in another process')
  .argument('<id>')
  .action(lazily(() => import('./commands/stop.js')));

program
  .command('delete')
  .description("remove a conversation's log and sandbox; the workspace stays as it is")
  .argument('<id...>')
  .action(lazily(() => import('./commands/delete.js')));

addRunOptions(program.command('doctor'))
  .description('try the store, the sandbox and the model, and name the fix for each fault')
  .action(lazily(() => import('./commands/doctor.js')));

addRunOptions(program.command('demo'), { except: 'workspace' })
  .description('have the agent fix a failing test in a sample project')
  .option('--json', JSON_HELP)
  .action(lazily(() => import('./commands/demo.js')));

function statusOf(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.finished : EXIT.usage;
  if (error instanceof GloveboxError) complain(error.message);
  else complain(`${messageOf(error)}\nThis was not expected. Run it again with GLOVEBOX_DEBUG=1, and report it.`);
  if (process.env.GLOVEBOX_DEBUG) console.error(error);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

process.on('uncaughtException', (error) => process.exit(statusOf(error)));
await program.parseAsync().catch((error: unknown) => {
  status = statusOf(error);
});
await drained();
process.exit(status);
