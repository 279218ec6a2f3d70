import { eventNumber } from '../../choices/values.js';
import { Home } from '../../conversation/home.js';
import type { RewindPlan } from '../../conversation/past/rewind.js';
import { UsageError } from '../../host/errors.js';
import { askLine, canAsk, readAnswer } from '../ask.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';
import { printChanges } from '../views/files.js';

const VERBS = { added: 'restore', deleted: 'remove', modified: 'revert', renamed: 'move' };

export default async function rewind(
  given: string,
  flags: { to: string; all?: boolean; yes?: boolean; dryRun?: boolean },
): Promise<number> {
  const to = eventNumber('--to', flags.to) ?? 0;
  await using home = await Home.open();
  const { id } = await home.find(given);
  const done = await home.rewind(id, to, {
    all: flags.all,
    async confirm(plan) {
      printPlan(plan);
      if (flags.dryRun || flags.yes) return !flags.dryRun;
      if (!canAsk())
        throw new UsageError('Nothing was changed, as there is no terminal to ask on. Add --yes to go ahead.');
      return readAnswer((await askLine('Rewind? [y/N] ')) ?? '')?.approved ?? false;
    },
  });
  if (!done) print('Nothing was changed.\n');
  else
    print(
      `Rewound. To carry on: glovebox resume ${id} "…"\nTo take this back: glovebox rewind ${id} --to ${done.from}\n`,
    );
  return EXIT.finished;
}

function printPlan({ workspace, mode, to, changes, conflicts, unattributed, isComplete }: RewindPlan): void {
  print(`The conversation goes back to just after event ${to}.\n`, 'bold');
  print(
    changes.length > 0
      ? `In ${mode === 'mount' ? '' : `the agent's ${mode} of `}${workspace}:\n`
      : 'No file changes.\n',
  );
  printChanges(changes, VERBS);
  if (conflicts.length > 0) {
    print('These stay as they are, since you changed them too or no checkpoint has them:\n', 'yellow');
    for (const path of conflicts) print(`  ${path}\n`);
  }
  if (unattributed.length > 0) {
    print('These changed while nothing was recorded, by the agent or by you. --all takes that back too:\n', 'yellow');
    for (const path of unattributed) print(`  ${path}\n`);
  }
  if (!isComplete) print('The agent also acted before there were checkpoints. Those changes stay.\n', 'yellow');
}
