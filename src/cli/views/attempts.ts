// Several attempts on one screen: a line for each action as they run, and a table at the end.
import type { AttemptsResult } from '../../conversation/attempts/attempts.js';
import type { Attempt } from '../../conversation/attempts/standings.js';
import { titleOf } from '../../events/action-text.js';
import type { Event } from '../../events/events.js';
import { dollars, shorten } from '../../host/text.js';
import { printApplied } from '../commands/apply.js';
import { print } from '../output.js';
import { printTable } from './table.js';

const HEADER = ['#', 'ID', 'MODEL', 'RESULT', 'LINES', 'STEPS', 'COST'];
const LINE_CHARACTERS = 200;

export function printProgress(event: Event): void {
  const text = lineOf(event)?.split('\n', 1).join('');
  if (!text) return;
  print(`${event.conversation} `, 'dim');
  print(`${shorten(text, LINE_CHARACTERS)}\n`, event.type === 'warning' ? 'yellow' : 'plain');
}

function lineOf(event: Event): string | undefined {
  switch (event.type) {
    case 'attempts':
      return `Attempt ${event.ids.indexOf(event.conversation) + 1} of ${event.ids.length}`;
    case 'action':
      return titleOf(event.action);
    case 'verification':
      return event.exitCode === 0 ? 'The check passed.' : 'The check failed.';
    case 'sandbox_waiting':
      return event.stage;
    case 'model_retry':
      return `Trying again: ${event.cause}`;
    case 'warning':
      return event.text;
    case 'run_ended':
      return `Ended: ${event.status}`;
    default:
      return undefined;
  }
}

export function printStandings({ attempts, best, applied }: AttemptsResult): void {
  const rowOf = (attempt: Attempt) => {
    const { number, id, model = '', changedLines = '', steps, cost } = attempt;
    const marks = [resultOf(attempt), attempt === best && 'best', attempt.isApplied && 'applied'].filter(Boolean);
    return [number, id, model, marks.join(', '), changedLines, steps, cost === null ? 'unknown' : dollars(cost)];
  };
  printTable(
    HEADER,
    attempts.map((attempt) => rowOf(attempt).map(String)),
    HEADER.indexOf('LINES'),
  );
  for (const { id, status, message, weakenedTests = [] } of attempts) {
    if (message && status !== 'finished') print(`${id}: ${shorten(message, 1000)}\n`, 'dim');
    for (const { path, finding } of weakenedTests.slice(0, 5)) print(`${id}: ${path}: ${finding}\n`, 'yellow');
  }
  if (best) print(`\nThe best is attempt ${best.number}, which says:\n${best.message}\n\n`);
  if (best && applied) printApplied(best.id, applied);
  print('Look at any of them with `glovebox log ID` and `glovebox diff ID`.\n', 'dim');
}

function resultOf({ status, isVerified, weakenedTests }: Attempt): string {
  if (!isVerified) return status;
  if (!weakenedTests) return 'passed, tests not compared';
  return weakenedTests.length > 0 ? 'passed, tests weakened' : 'passed';
}
