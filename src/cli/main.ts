// The command line: reads the arguments, loads the one command that they name, and turns its end into an exit status.
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { explanationOf, messageOf, UsageError } from '../host/errors.js';
import { packageFile } from '../host/folders.js';
import { addEvalCommands } from './eval-commands.js';
import { EXIT } from './exit-status.js';
import { complain, drained, outputFault } from './output.js';
import { declareRunFlags, withRunFlags } from './run-flags.js';

const JSON_HELP = 'print the events, one a line, and nothing else';
const ATTACH = ['--attach <IMAGE>', 'show the agent a picture; may be repeated'] as const;
const BRANCH = ['--branch <NAME>', "commit the agent's changes to a new local branch, and leave yours alone"] as const;
const OPENHANDS_FLAG =
  /^(?:-t|--(?:task|headless|resume|always-approve|yolo|llm-approve|override-with-envs|config-file))(?:=|$)/;
const collect = (given: string, earlier: string[] = []) => [...earlier, given];

let status: number = EXIT.finished;

const program = new Command('glovebox')
  .description('Runs a coding agent in a sandbox, and keeps a log that survives a crash.')
  .version(JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version)
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

/** A command's code is loaded only when it is the one that was asked for. */
function command<Args extends unknown[]>(
  usage: string,
  description: string,
  load: () => Promise<{ default: (...args: Args) => Promise<number> }>,
): Command {
  const action = async (...args: Args) => {
    status = await (await load()).default(...args);
  };
  return program.command(usage).description(description).action(action);
}

program.commandsGroup('Run:');
withRunFlags(
  command('run [task]', 'start a conversation and run it to its end', () => import('./commands/run.js'))
    .option('-f, --file <FILE>', 'read the task from a file, or from standard input with "-"')
    .option('--server <URL>', 'run it on that server, with the token in GLOVEBOX_TOKEN')
    .option(...ATTACH, collect)
    .option('--issue <URL>', 'resolve that issue in a fresh clone, and open a pull request')
    .option(...BRANCH)
    .option('--attempts <N>', 'run N copies side by side, and keep the best that passes --verify')
    .option('--attempt-model <NAME[,URL]>', 'a further model for the attempts; may be repeated', collect)
    .option('--json', JSON_HELP),
);
withRunFlags(
  command(
    'resume <id> [message]',
    'carry on, with the earlier settings unless a flag changes them',
    () => import('./commands/resume.js'),
  )
    .option('--approve', 'run the action that waits for approval')
    .option('--reject <REASON>', 'refuse it, and tell the agent why')
    .option('--request <SEQ>', 'answer only if it is still this request that waits')
    .option(...BRANCH)
    .option('-f, --file <FILE>', 'read the message from a file, or from standard input with "-"')
    .option(...ATTACH, collect)
    .option('--json', JSON_HELP),
);
withRunFlags(
  command('attempts <id>', 'show how a set of attempts stands', () => import('./commands/attempts.js'))
    .option('--resume', 'carry on with those that were cut short, and keep the best')
    .option('--json', 'print JSON; with --resume, the events'),
  { only: ['Limits'] },
);
withRunFlags(command('chat [id]', 'work with the agent at the keyboard', () => import('./commands/chat.js')));
withRunFlags(
  command('demo', 'have the agent fix a failing test in a sample project', () => import('./commands/demo.js')).option(
    '--json',
    JSON_HELP,
  ),
  { except: ['workspace'] },
);
withRunFlags(
  command(
    'doctor',
    'try the store, the sandbox and the model, and name each fix',
    () => import('./commands/doctor.js'),
  ),
  { only: ['Model', 'workspace', 'Sandbox'], except: ['secret'] },
);
withRunFlags(
  command('mcp <action> [name]', 'list your MCP servers, or login or logout of one', () => import('./commands/mcp.js')),
  { only: ['mcp-config'] },
);

withRunFlags(
  command('serve', 'run agents from a web console and an API', () => import('./commands/serve.js'))
    .option('--host <HOST>', 'the address to listen on', '127.0.0.1')
    .option('--port <PORT>', 'the port to listen on, or 0 for a free one', '8000')
    .option('--projects <DIR>', 'holds every workspace and volume (default: PROJECTS_PATH, or the current folder)')
    .option('--public-url <URL>', 'where people reach it, behind a reverse proxy or a front end')
    .option('--allow-origin <URL>', 'let pages there call the API; may be repeated', collect)
    .option('--preview-domain <DOMAIN>', 'serve previews and VS Code at *.DOMAIN (default: *.localhost)')
    .option('--preview-ports <FIRST-LAST>', 'serve them on ports of their own, one each; 0 takes free ones')
    .option('--concurrency <N>', 'runs at once; more wait in a queue', '10')
    .option('--idle-time <TIME>', 'stop a sandbox that has been idle this long', '15m')
    .option('--allow-unsandboxed', 'let a request choose the sandbox "local"')
    .option('--role <ROLE>', 'among replicas that share GLOVEBOX_DATABASE_URL: all, server or worker', 'all')
    .option('--replica-url <URL>', 'where the other replicas reach this one (or GLOVEBOX_REPLICA_URL)')
    .option('--drain-time <TIME>', 'how long a replica that is stopping lets its runs finish their steps', '25s')
    .option('--tls-cert <FILE>', 'speak HTTPS, with this PEM chain; a renewed one is taken up')
    .option('--tls-key <FILE>', 'its private key')
    .option('--log-format <NAME>', 'text, or json for a line on each request, run, model call and action', 'text')
    .option('--backup-dir <DIR>', 'write backups there, on a schedule')
    .option('--backup-every <TIME>', 'the time between two (default: 24h)')
    .option('--backup-keep <N>', 'how many of the newest stay (default: 7)')
    .option(
      '--retain <KIND=TIME>',
      'keep conversations, audit, usage or automations this long; may be repeated',
      collect,
    )
    .option('--backend-only', 'serve the API without the console')
    .option('--frontend-only', 'serve the console, and pass the API on to --backend')
    .option('--backend <URL>', 'the address of a server with --backend-only'),
  { except: ['workspace', 'port'] },
);
withRunFlags(
  command(
    'acp',
    'be the agent of an editor such as Zed, on standard input and output',
    () => import('./commands/acp.js'),
  ),
  { except: ['workspace'] },
);

program.commandsGroup('Teams:');
command(
  'user <action> [words...]',
  'keep users: list; add, remove, link, token or tokens NAME; role NAME ROLE; revoke NAME ID',
  () => import('./commands/user.js'),
)
  .option('--role <ROLE>', 'of a new user: admin, member (default) or viewer')
  .option('--label <TEXT>', 'what a new token is for')
  .option('--days <N>', 'how long a new token lasts (default: until it is revoked)')
  .option('--json', 'print one JSON object a line');
command(
  'policy [file]',
  'show what members may use, or replace it with a YAML file',
  () => import('./commands/policy.js'),
);
command('usage', 'show calls, tokens and cost, by person and model', () => import('./commands/usage.js'))
  .option('--from <DAY>', 'the first day that counts, such as 2030-01-31 (default: the start of the month)')
  .option('--to <DAY>', 'the last day that counts (default: today, in UTC)')
  .option('--user <NAME>', 'only theirs')
  .option('--json', 'print one JSON object a line');
command('audit', 'show sign-ins, approvals and changed settings, newest first', () => import('./commands/audit.js'))
  .option('--user <NAME>', 'only theirs')
  .option('--action <NAME>', 'only those, such as signIn, answer or setPolicy')
  .option('--limit <N>', 'the most entries to show', '100')
  .option('--json', 'print one JSON object a line');
command('rotate-key', "encrypt the server's secrets with a new key", () => import('./commands/rotate-key.js')).option(
  '--reuse',
  'make no key, and use the first that there is',
);

program.commandsGroup('Automate and measure:');
command(
  'automation <action> [words...]',
  'keep automations: add FILE, list, template [NAME], or show, run, history, pause, resume, cancel or remove NAME',
  () => import('./commands/automation.js'),
)
  .option('--issue <NUMBER>', 'with run: the issue or pull request to work on')
  .option('--json', 'print one JSON object a line; with run, the events');

addEvalCommands(program, (code) => {
  status = code;
});

program.commandsGroup('Steer a run in another process:');
command('send <id> <message>', 'give the agent a message before its next step', () => import('./commands/send.js'));
command('pause <id>', 'end the run once its current step is done', () => import('./commands/pause.js'));
command('stop <id>', 'interrupt the run at once', () => import('./commands/stop.js'));
withRunFlags(
  command('confirm <id> <mode>', 'change when it asks: never, risky or always', () => import('./commands/confirm.js')),
  { only: ['Approvals'], except: ['confirm', 'confirm-model'] },
);

program.commandsGroup('Review:');
command('list', 'show the conversations, most recently active first', () => import('./commands/list.js'))
  .option('--limit <N>', 'how many to show', '50')
  .option('--parent <ID>', 'show the sub-agents of this conversation instead')
  .option('--json', 'print one JSON object a line');
command('log <id>', "show a conversation's log", () => import('./commands/log.js'))
  .option('--full', 'do not shorten long output')
  .option('--json', JSON_HELP);
command('diff <id> [paths...]', 'show how the files have changed since the start', () => import('./commands/diff.js'))
  .option('--from <SEQ>', 'since this event')
  .option('--to <SEQ>', 'up to this event')
  .option('--names', 'only list the files')
  .option('--patch', 'print the exact bytes, binary files too, for `git apply`');
command(
  'apply <id>',
  'bring the changes of an overlay or a clone into the workspace',
  () => import('./commands/apply.js'),
).option('--dry-run', 'only show what it would do');
command('cost <id>', 'show tokens and cost, by model', () => import('./commands/cost.js'))
  .option('--steps', 'by step')
  .option('--json', 'print JSON');

program.commandsGroup('Undo, copy and remove:');
command('rewind <id>', 'take files and conversation back to an event', () => import('./commands/rewind.js'))
  .requiredOption('--to <SEQ>', 'the last event to keep')
  .option('--all', 'also take back changes whose author is not known, as after a crash')
  .option('--yes', 'do not ask')
  .option('--dry-run', 'only show what it would do');
command('fork <id>', 'branch files and conversation, and print the new id', () => import('./commands/fork.js'))
  .option('--at <SEQ>', 'the last event to keep (default: the last)')
  .option('--workspace <DIR>', 'for the files (default: a new folder beside the old)', collect);
withRunFlags(
  command('replay <id>', 'repeat the actions in another folder, with no model', () => import('./commands/replay.js'))
    .option('--workspace <DIR>', 'where; a new or empty folder gets the files from the start', collect)
    .option('--json', JSON_HELP),
  {
    only: ['Workspace', 'Sandbox', 'Network', 'Approvals', 'max-time'],
    except: ['workspace', 'plan', 'checkpoints', 'confirm-model'],
  },
);
command('export <id>', 'pack a conversation into one file', () => import('./commands/export.js'))
  .option('-o, --output <FILE>', 'where to write it (default: standard output, or ID.glovebox at a terminal)')
  .option('--format <NAME>', 'glovebox (default), or atif for a trajectory that Harbor reads')
  .option('--files', 'with the checkpoints (default: on, unless the agent had secrets)')
  .option('--no-files', 'the log alone');
command(
  'import <path>',
  'take in an export or an OpenHands log, and print the new id',
  () => import('./commands/import.js'),
)
  .option('--workspace <DIR>', 'for the files (default: a new folder here)', collect)
  .option('--sandbox <NAME>', 'the back end (default: auto)', collect);
command(
  'delete <id...>',
  'remove the log, checkpoints and sandbox, but not the workspace',
  () => import('./commands/delete.js'),
).option('--force', 'even with unapplied work, or a sandbox that cannot be removed');
command('gc', 'free the space of idle sandboxes and unused images; history stays', () => import('./commands/gc.js'))
  .option('--idle <TIME>', 'clear sandboxes that have been idle this long, or 0 for all (default: 7d)')
  .option('--dry-run', 'only show what would go');

program.commandsGroup('The whole installation:');
command(
  'backup <file>',
  'write logs, records and checkpoints to a new file, while it runs',
  () => import('./commands/backup.js'),
);
command('restore <file>', 'fill an empty installation from a backup', () => import('./commands/restore.js')).option(
  '--check',
  'only see that the file is whole',
);
command(
  'move-to-postgres',
  'copy SQLite to the empty database in GLOVEBOX_DATABASE_URL, and compare',
  () => import('./commands/move-to-postgres.js'),
);

program.commandsGroup('Commands:');
command(
  'completion <shell> [words...]',
  'print the script that completes these commands in bash, zsh or fish',
  () => import('./commands/completion.js'),
);

function statusOf(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.finished : EXIT.usage;
  const advice = 'This was not expected. Run it again with GLOVEBOX_DEBUG=1, and report it.';
  complain(explanationOf(error) ?? `${messageOf(error)}\n${advice}`);
  if (process.env.GLOVEBOX_DEBUG) console.error(error);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

function named(name: string | undefined): Command | undefined {
  return program.commands.find((each) => each.name() === name);
}

function runTakesValue(flag: string): boolean {
  const run = named('run') ?? program;
  declareRunFlags(run);
  return run.options.some(({ required, long, short }) => required && [long, short].includes(flag));
}

/** OpenHands' flags are understood in place of a command, and after `run`. */
async function parse(args: string[]): Promise<void> {
  const [first = ''] = args;
  const hasFlag = (first === 'run' || first.startsWith('-')) && args.some((arg) => OPENHANDS_FLAG.test(arg));
  const takesOpenHandsFlags = hasFlag || first === '-f' || first === '--file';
  const ours = takesOpenHandsFlags
    ? await (await import('./openhands-flags.js')).fromOpenHands(args, runTakesValue)
    : args;
  // Help and completion describe every command.
  declareRunFlags(ours[0] === 'completion' ? program : (named(ours[0]) ?? program));
  await program.parseAsync(ours, { from: 'user' });
}

async function main(): Promise<void> {
  await parse(process.argv.slice(2)).catch((error: unknown) => {
    status = statusOf(error);
  });
  await drained();
  const fault = outputFault();
  process.exit(fault ? statusOf(fault) : status);
}

process.on('uncaughtException', (error) => process.exit(statusOf(error)));
void main();
