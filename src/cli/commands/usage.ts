import { UsageQuery } from '../../api/team.js';
import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { dollars, revealControls, withCommas } from '../../host/text.js';
import { Usage } from '../../server/team/usage.js';
import { EXIT } from '../exit-status.js';
import { printJson } from '../output.js';
import { printTable } from '../views/table.js';

export default async function usage({ json, ...flags }: UsageQuery & { json?: boolean }): Promise<number> {
  const { data: query } = UsageQuery.safeParse({ ...flags, user: flags.user?.toLowerCase() });
  if (!query) throw new UsageError("--from and --to take a day such as 2030-01-31, and --user a user's name.");
  await using home = await Home.open();
  const { rows } = await new Usage(home.store.records).report(query);
  const cells = rows.map(({ user, model, calls, promptTokens, completionTokens, unpricedCalls, cost }) => [
    user,
    revealControls(model),
    ...[calls, promptTokens, completionTokens, unpricedCalls].map(withCommas),
    dollars(cost),
  ]);
  if (json) for (const row of rows) printJson(row);
  else printTable(['USER', 'MODEL', 'CALLS', 'PROMPT', 'COMPLETION', 'UNPRICED', 'COST'], cells, 2);
  return EXIT.finished;
}
