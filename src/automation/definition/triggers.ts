// The `on` of an automation file.
import { BadValue, oneOf, seconds } from '../../choices/values.js';
import { duration } from '../../host/text.js';
import { checkCron, checkTimezone, type Schedule } from '../intake/schedule.js';
import type { Repository } from './repository.js';
import type { Keys } from './yaml-keys.js';

const EVENTS = ['issue-opened', 'labelled', 'mention', 'review', 'check-failed', 'pull-opened'] as const;
const FORGE_KEYS = ['events', 'label', 'mention', 'authors', 'poll'];
const KEYS = ['schedule', 'timezone', 'missed', 'webhook', ...FORGE_KEYS];
const DEFAULT_POLL_SECONDS = 60;
export const ANYONE = '*';

export interface ForgeTriggers {
  events: (typeof EVENTS)[number][];
  labels: string[];
  /** Default: the token's user. */
  mention?: string;
  /** In lower case. If there are none, whoever may write to the repository. */
  authors: string[];
  pollSeconds?: number;
}

export interface Triggers {
  /** Of the schedule, and of the day's budget. */
  timezone: string;
  schedule?: Schedule;
  /** The name of the secret that signs its webhooks. */
  webhook?: string;
  forge?: ForgeTriggers;
}

export function readTriggers(file: Keys, repository: Repository | undefined): Triggers {
  const example = `on: { schedule: '0 3 * * *' }, or "on: manual"`;
  if (!file.has('on')) file.refuse('on', `on is missing. Say what starts it: ${example}.`);
  if (!file.isMap('on')) {
    file.value('on', (text) => {
      if (text.toLowerCase() !== 'manual') throw new BadValue(`"manual", or keys of its own (${KEYS.join(', ')})`);
    });
    return { timezone: 'UTC' };
  }
  const on = file.map('on', KEYS) ?? file;
  const timezone = on.value('timezone', checkTimezone) ?? 'UTC';
  const cron = on.value('schedule', checkCron);
  const missed = on.value('missed', (text) => oneOf(['once', 'skip'] as const, text)) ?? 'once';
  const hook = on.map('webhook', ['secret']);
  const webhook = hook?.value('secret', variableName, { isQuiet: true });
  if (hook && !webhook) on.refuse('webhook', 'webhook needs "secret: NAME", since every delivery must be signed.');
  const forge = readForge(on, repository, webhook !== undefined);
  if (!cron && !webhook && !forge) file.refuse('on', `nothing here starts a run. Write ${example}.`);
  return { timezone, schedule: cron ? { cron, timezone, missed } : undefined, webhook, forge };
}

function readForge(on: Keys, repository: Repository | undefined, hasWebhook: boolean): ForgeTriggers | undefined {
  const first = FORGE_KEYS.find((name) => on.has(name));
  if (!first) return undefined;
  if (!repository) on.refuse(first, `${first} needs a repository. Add "repository: URL".`);
  const events = new Set(on.values('events', (text) => oneOf(EVENTS, text.replace(/^labeled$/i, 'labelled'))));
  const labels = on.values('label', String);
  const mention = on.value('mention', userName);
  if (labels.length > 0) events.add('labelled');
  if (mention) events.add('mention');
  if (events.size === 0) on.refuse(first, `events is missing. Choose among ${EVENTS.join(', ')}.`);
  if (events.has('labelled') && labels.length === 0) on.refuse('events', 'labelled needs "label: NAME" beside it.');
  const authors = on.values('authors', (text) => (text === ANYONE ? text : userName(text).toLowerCase()));
  if (repository.output === 'comment') {
    const needsPull = (['review', 'check-failed'] as const).find((event) => events.has(event));
    if (needsPull) on.refuse('events', `${needsPull} is for its own pull requests, and "output: comment" opens none.`);
  } else {
    if (authors.includes(ANYONE)) on.refuse('authors', `"${ANYONE}" is only for "output: comment". Name the authors.`);
    if (events.has('pull-opened')) on.refuse('events', 'pull-opened needs "output: comment".');
  }
  const pollSeconds = on.value('poll', pollTime) ?? (hasWebhook ? undefined : DEFAULT_POLL_SECONDS);
  return { events: [...events], labels, mention, authors, pollSeconds };
}

function pollTime(text: string): number {
  const value = seconds(text, 86_400);
  if (value >= 1) return value;
  throw new BadValue('a time of at least 1s');
}

function userName(text: string): string {
  if (/^@?\w[\w.-]{0,254}(\[bot\])?$/.test(text)) return text.replace(/^@/, '');
  throw new BadValue("a user's name on the forge, or a list such as [ada, lin]");
}

/** Capitals only, so that a value that is pasted in place of its name is refused and never stored. */
export function variableName(text: string): string {
  if (/^[A-Z_][A-Z\d_]{0,63}$/.test(text)) return text;
  throw new BadValue('the NAME of a variable or a stored secret, in capitals, and not its value');
}

export function describeTriggers({ schedule, webhook, forge }: Triggers): string[] {
  const events = forge?.events.map((event) => (event === 'labelled' ? `label ${forge.labels.join(' or ')}` : event));
  const ways = [webhook && 'webhook', forge?.pollSeconds && `polled every ${duration(forge.pollSeconds)}`];
  const lines = [
    ...(schedule ? [`${schedule.cron} (${schedule.timezone})`] : []),
    ...(events ? [`${events.join(', ')} (${ways.filter(Boolean).join(', ')})`] : webhook ? ['webhook'] : []),
  ];
  return lines.length > 0 ? lines : ['manual'];
}
