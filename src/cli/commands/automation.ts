// Automations in the store. A server on the same store sees a change within a second.
import type * as Api from '../../api/automations.js';
import { Automations } from '../../automation/automations.js';
import { TEMPLATES } from '../../automation/definition/templates.js';
import { localTime } from '../../automation/intake/schedule.js';
import type { Conversation } from '../../conversation/conversation.js';
import { Home } from '../../conversation/home.js';
import { messageOf, UsageError } from '../../host/errors.js';
import { dollars, shorten } from '../../host/text.js';
import { stopSignal } from '../attend.js';
import { EXIT } from '../exit-status.js';
import { complain, print, printJson } from '../output.js';
import { Account } from '../views/account.js';
import { printTable } from '../views/table.js';

interface Flags {
  json?: boolean;
  issue?: string;
}

type Action = (automations: Automations, words: string[], flags: Flags) => Promise<unknown>;

const ACTIONS = new Map<string, Action>([
  ['add FILE', async (automations, [file = ''], { json }) => added(await automations.add(file), json)],
  ['list', async (automations, _, { json }) => list(await automations.list(), json)],
  ['show NAME', async (automations, [name = '']) => print((await automations.get(name)).source)],
  ['run NAME', run],
  ['history NAME', history],
  ['pause NAME', (automations, [name = '']) => automations.pause(name).then(() => print(`${name} is paused.\n`))],
  ['resume NAME', (automations, [name = '']) => automations.resume(name).then(() => print(`${name} is active.\n`))],
  ['cancel NAME RUN', (automations, [name = '', id = '']) => automations.cancel(name, id)],
  ['remove NAME', (automations, [name = '']) => automations.remove(name).then(() => print(`${name} is removed.\n`))],
]);

export default async function automation(action: string, words: string[], flags: Flags): Promise<number> {
  if (action === 'template' && words.length <= 1) return template(words[0]);
  const [usage, act] = [...ACTIONS].find(([each]) => each.split(' ')[0] === action) ?? [];
  if (!act || usage?.split(' ').length !== words.length + 1) {
    throw new UsageError(`Use glovebox automation ${usage ?? [...ACTIONS.keys(), 'template [NAME]'].join(' | ')}.`);
  }
  await using home = await Home.open();
  const onFault = (error: unknown) => complain(messageOf(error));
  const automations = new Automations(home, { onFault, onConversation: flags.json ? printEvents : printAccount });
  const status = await act(automations, action === 'add' ? words : words.map((word) => word.toLowerCase()), flags);
  return typeof status === 'number' ? status : EXIT.finished;
}

function template(name: string | undefined): number {
  const found = TEMPLATES.find((each) => each.name === name);
  const names = TEMPLATES.map((each) => each.name).join(', ');
  if (name && !found) throw new UsageError(`There is no template "${shorten(name, 40)}". There are ${names}.`);
  if (found) print(found.source);
  else {
    const rows = TEMPLATES.map((each) => [each.name, each.summary]);
    printTable(['NAME', 'WHAT IT DOES'], rows);
  }
  return EXIT.finished;
}

function nextRun({ nextRuns: [next], timezone }: Api.Automation): string {
  return next ? localTime(Date.parse(next), timezone) : '';
}

function added(automation: Api.Automation, json = false): void {
  const { name, state, triggers, hook, fault } = automation;
  if (fault) complain(`As seen from here: ${fault}`);
  if (json) {
    printJson(automation);
    return;
  }
  print(`${name} is stored and ${state}. It starts on: ${triggers.join('; ')}.\n`);
  if (nextRun(automation)) print(`Its next run is at ${nextRun(automation)}.\n`);
  if (hook) print(`Its webhooks go to POST ${hook}.\n`);
  print(`Triggers fire while \`glovebox serve\` is up. \`glovebox automation run ${name}\` needs no server.\n`);
}

function list(all: Api.Automation[], json = false): void {
  if (json) all.forEach(printJson);
  else if (all.length === 0) print('There is no automation. `glovebox automation template` has some to start from.\n');
  else {
    const row = (each: Api.Automation) => [
      ...[each.name, each.state, each.triggers.join('; '), nextRun(each)],
      ...[each.lastRun?.status ?? '', dollars(each.spentToday)],
    ];
    printTable(['NAME', 'STATE', 'STARTS ON', 'NEXT RUN', 'LAST RUN', 'TODAY'], all.map(row), 5);
    for (const { name, reason, fault } of all) {
      if (reason) print(`\n${name} has switched itself off. ${reason}\n`);
      else if (fault) print(`\n${name}, as seen from here: ${fault}\n`);
    }
  }
}

async function history(automations: Automations, [name = '']: string[], { json }: Flags): Promise<void> {
  const { timezone, skips } = await automations.get(name);
  const { runs } = await automations.history(name, { limit: json ? 1000 : 50 });
  if (json) return runs.forEach(printJson);
  const when = (time: string) => localTime(Date.parse(time), timezone);
  const row = (run: Api.AutomationRun) => [
    ...[run.id, when(run.created), run.status, run.cause, run.conversation ?? ''],
    ...[run.cost === null ? 'unknown' : dollars(run.cost), run.url ?? shorten(run.message.split('\n')[0] ?? '', 80)],
  ];
  if (runs.length === 0) print(`${name} has not run yet.\n`);
  else printTable(['RUN', 'TIME', 'STATUS', 'CAUSE', 'CONVERSATION', 'COST', 'RESULT'], runs.map(row));
  if (skips.length > 0) print('\nThese made no run:\n');
  for (const { time, cause, reason } of skips) print(`${when(time)}  ${cause}. ${reason}\n`);
}

async function run(automations: Automations, [name = '']: string[], flags: Flags): Promise<number> {
  if (flags.issue !== undefined && !/^#?[1-9]\d{0,9}$/.test(flags.issue)) {
    throw new UsageError('--issue takes the number of an issue or a pull request.');
  }
  const issue = flags.issue === undefined ? undefined : Number(flags.issue.replace('#', ''));
  const asked = new Date().toISOString();
  const { id, status, message, url, created, conversation } = await automations.run(name, {
    issue,
    signal: stopSignal(),
  });
  const tell = flags.json || status !== 'finished' ? complain : (text: string) => print(`${text}\n`);
  if (created < asked) tell(`Run ${id} was left unfinished, so it was carried on and no new one was started.`);
  tell([`Run ${id} of ${name}: ${status}.`, message, url].filter(Boolean).join('\n'));
  if (status === 'waiting') tell(`Answer with \`glovebox resume ${conversation} --approve\`, or --reject REASON.`);
  if (['waiting', 'paused', 'queued', 'running'].includes(status)) {
    tell(`A server, or \`glovebox automation run ${name}\`, takes it to its end.`);
  }
  return status === 'queued' || status === 'running' ? EXIT.failed : EXIT[status];
}

function printEvents(conversation: Conversation): void {
  conversation.on('event', printJson);
}

function printAccount(conversation: Conversation): void {
  new Account().follow(conversation);
}
