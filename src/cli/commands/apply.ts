import { Home } from '../../conversation/home.js';
import type { Applied } from '../../conversation/past/apply.js';
import { counted } from '../../host/text.js';
import { posixQuote } from '../../protocol/quote.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';
import { printChanges } from '../views/files.js';

const VERBS = { added: 'add', deleted: 'delete', modified: 'change', renamed: 'rename' };
const MAX_LEFT_OUT = 50;

export default async function apply(given: string, { dryRun }: { dryRun?: boolean }): Promise<number> {
  await using home = await Home.open();
  const { id } = await home.find(given);
  const applied = await home.apply(id, { dryRun });
  if (applied.mode === 'mount') print(`There is nothing to apply: the agent worked in ${applied.workspace} itself.\n`);
  else printApplied(id, applied, dryRun);
  return applied.conflicts.length > 0 ? EXIT.failed : EXIT.finished;
}

export function printApplied(id: string, applied: Applied, dryRun = false): void {
  const { workspace, changes, conflicts } = applied;
  if (changes.length > 0) print(`In ${workspace}:\n`, 'bold');
  printChanges(changes, VERBS);
  if (conflicts.length > 0) print("Your changes to these conflict with the agent's:\n", 'red');
  for (const path of conflicts) print(`  ${oneLine(path)}\n`);
  printLeftOut(id, applied);
  if (changes.length + conflicts.length === 0) print('There is nothing to apply.\n');
  else print(dryRun ? 'Nothing was changed.\n' : `Applied ${counted(changes.length, 'change')}.\n`);
}

function printLeftOut(id: string, { leftOut, agentsFiles, commits }: Applied): void {
  if (leftOut.length > 0) print(`Left out${agentsFiles ? `, and kept in ${agentsFiles}` : ''}:\n`, 'yellow');
  for (const { path, reason } of leftOut.slice(0, MAX_LEFT_OUT)) print(`  ${oneLine(path)} (${reason})\n`);
  if (leftOut.length > MAX_LEFT_OUT) print(`  and ${counted(leftOut.length - MAX_LEFT_OUT, 'other')}\n`);
  if (!commits) return;
  if ('problem' in commits) {
    print(`The agent's commits, if it made any, are left out and could not be read: ${commits.problem}\n`, 'yellow');
    return;
  }
  const bundle = posixQuote(commits.bundle);
  print(`Your branches stay as they are. To get the agent's ${counted(commits.count, 'commit')}:\n`, 'yellow');
  print(`  git fetch --no-tags ${bundle} '+refs/heads/*:refs/remotes/glovebox-${id}/*'\n`);
}

function oneLine(path: string): string {
  return path.replaceAll('\n', '␊');
}
