// What a conversation has come to, from its log, for a commit's message or a pull request.
import type { EventOf } from '../../events/events.js';
import { callsOf, textOf } from '../../events/reply.js';
import { revealInvisible, shorten } from '../../host/text.js';
import type { Metrics } from '../folds/metrics.js';
import type { Home } from '../home.js';

const MAX_SUBJECT_CHARACTERS = 72;
const MAX_BODY_CHARACTERS = 4000;

export interface Result {
  id: string;
  /** The first message. */
  task: string;
  /** Undefined if no run has ended. */
  ended: EventOf<'run_ended'> | undefined;
  /** The agent's last word in its last run. It is a claim, and nothing has checked it. */
  report: string;
  /** The last check of that run. */
  check: EventOf<'verification'> | undefined;
  metrics: Metrics;
}

export async function resultOf(home: Home, idOrPrefix: string): Promise<Result> {
  const { id } = await home.find(idOrPrefix);
  const metrics = await home.metrics(id);
  const result: Result = { id, task: '', ended: undefined, report: '', check: undefined, metrics };
  for await (const event of home.events(id)) {
    if (event.type === 'message') {
      result.task ||= event.text;
      result.report = '';
      result.check = undefined;
    }
    if (event.type === 'run_started') result.ended = undefined;
    if (event.type === 'verification') result.check = event;
    if (event.type === 'reply' && callsOf(event).length === 0) result.report = textOf(event);
    if (event.type === 'observation' && event.observation.kind === 'finished') {
      result.report = event.observation.message;
    }
    if (event.type === 'run_ended') {
      result.ended = event;
      if (event.status === 'finished' || event.status === 'blocked') result.report = event.message;
    }
  }
  return result;
}

/** One sentence, in which nothing is the agent's. */
export function verdictOf({ ended }: Result): string {
  if (ended?.verifiedBy !== undefined) return `Verified: \`${ended.verifiedBy}\` passed.`;
  if (ended?.status === 'finished') return 'Not verified: no command was set to check it.';
  if (ended?.status === 'unverified') return 'Not verified: the check failed.';
  return `Not verified: the run did not finish (${ended?.status ?? 'cut short'}).`;
}

export function subjectOf(text: string): string {
  const [line = ''] = text.trim().split(/[\r\n]/);
  return shorten(revealInvisible(line).replace(/\.$/, ''), MAX_SUBJECT_CHARACTERS) || 'Make the changes of a run';
}

export function commitMessage(subject: string, result: Result, trailers: string[] = []): string {
  const body = shorten(revealInvisible(result.report.trim()), MAX_BODY_CHARACTERS);
  const last = [`Glovebox-Conversation: ${result.id}`, ...trailers].join('\n');
  return `${[subject, body, verdictOf(result), last].filter(Boolean).join('\n\n')}\n`;
}
