// Which events of a forge start a run. The same rules hold for webhooks and for polling.
import { type Forge, ForgeError, type ForgeEvent, type ForgeEventType } from '../../forge/forge.js';
import { mentions } from '../../forge/mentions.js';
import { shorten } from '../../host/text.js';
import type { Book } from '../book.js';
import type { Definition } from '../definition/file.js';
import { ANYONE, type ForgeTriggers } from '../definition/triggers.js';
import { ownerOfPull } from '../publish/steps.js';
import { noteSkip } from '../rules.js';
import type { Runner } from '../runner.js';
import { type Intake, takeIn } from './intake.js';

/** In all that we write on a forge. */
export const OUR_MARK = '<!-- glovebox:';
const MAX_REMARK_CHARACTERS = 100_000;
/** Each of our commits runs the checks again, so without a limit a check that cannot pass would never let go. */
const MAX_RUNS_FOR_CHECKS = 3;
const RUNS_LOOKED_AT = 200;

interface Scene {
  book: Book;
  runner: Runner;
  forge: Forge;
  file: Definition;
}

export function eventTypes({ events }: ForgeTriggers): ForgeEventType[] {
  return [
    ...new Set(events.flatMap((each): ForgeEventType[] => (each === 'mention' ? ['comment', 'review'] : [each]))),
  ];
}

/** What an event is about has been deleted since. */
export function isGone(error: unknown): boolean {
  return error instanceof ForgeError && (error.status === 404 || error.status === 410);
}

/** Undefined for an event that the automation is not about. */
export async function takeEvent(scene: Scene, event: ForgeEvent): Promise<Intake | undefined> {
  const { book, runner, forge, file } = scene;
  if (!file.forge || !(await isWanted(scene, file.forge, event))) return undefined;
  const cause = causeOf(event);
  const key = `${forge.url} ${event.id}`;
  if (await book.deliveries.get(book.deliveryKey(file.name, key))) return { kind: 'repeated' };
  const reason = await whyRefused(scene, file.forge, event);
  if (reason) {
    // By the event's own time, one that comes both by webhook and by polling is noted once.
    await book.change(file.name, (standing) =>
      noteSkip(standing, cause, reason, Date.parse(event.time) || runner.now()),
    );
    return { kind: 'skipped', reason };
  }
  const hasRemark = ['comment', 'review', 'check-failed'].includes(event.type);
  const remark = hasRemark ? { author: event.author, text: shorten(event.text, MAX_REMARK_CHARACTERS) } : undefined;
  const subject = { kind: event.subject.kind, number: event.subject.number, remark };
  return takeIn(book, file.name, { trigger: 'forge', cause, subject, key }, runner.now());
}

async function isWanted({ runner, forge, file }: Scene, on: ForgeTriggers, event: ForgeEvent): Promise<boolean> {
  const self = (await forge.self()).toLowerCase();
  if (event.type !== 'check-failed') {
    // Whoever uses their own token names themselves in `authors`. Then only the mark tells us from them.
    if (event.author.toLowerCase() === self && !on.authors.includes(self)) return false;
    if (event.type !== 'labelled' && event.text.includes(OUR_MARK)) return false;
  }
  if (!matches(on, event, on.mention ?? self)) return false;
  if (event.subject.kind === 'issue' || file.repository?.output === 'comment') return true;
  return (await ownerOfPull(runner.home, forge, event.subject.number)) === file.name;
}

function matches({ events, labels }: ForgeTriggers, event: ForgeEvent, name: string): boolean {
  const isMention = events.includes('mention') && mentions(event.text, name);
  switch (event.type) {
    case 'labelled':
      return labels.some((label) => label.toLowerCase() === event.label.toLowerCase());
    case 'comment':
      return isMention;
    case 'review':
      return isMention || (events.includes('review') && event.verdict !== 'approved');
    default:
      return events.includes(event.type);
  }
}

async function whyRefused({ book, forge, file }: Scene, { authors }: ForgeTriggers, event: ForgeEvent) {
  if (event.type === 'check-failed') {
    const earlier = (await book.history(file.name, RUNS_LOOKED_AT)).filter(({ cause }) => cause === causeOf(event));
    return earlier.length < MAX_RUNS_FOR_CHECKS ? undefined : `${earlier.length} runs have not mended them.`;
  }
  const author = shorten(event.author, 100);
  if (authors.includes(ANYONE) || authors.includes(event.author.toLowerCase())) return undefined;
  if (authors.length > 0) return `${author} is not among its authors.`;
  const mayWrite = ['write', 'admin'].includes(await forge.permissionOf(event.author));
  return mayWrite ? undefined : `${author} may not write to the repository.`;
}

function causeOf(event: ForgeEvent): string {
  const subject = `${event.subject.kind === 'issue' ? 'issue' : 'pull request'} #${event.subject.number}`;
  const by = `by ${shorten(event.author, 100)}`;
  switch (event.type) {
    case 'issue-opened':
    case 'pull-opened':
      return `New ${subject}, ${by}`;
    case 'labelled':
      return `Label ${shorten(event.label, 100)} on ${subject}, ${by}`;
    case 'comment':
      return `Mention on ${subject}, ${by}`;
    case 'review':
      return `Review of ${subject}, ${by}`;
    case 'check-failed':
      return `Failed checks on ${subject}`;
  }
}
