import { conversationOptions } from '../../choices/assemble.js';
import { type Flags, fromFlags } from '../../choices/choices.js';
import { resumeAttempts } from '../../conversation/attempts/attempts.js';
import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { attendAttempts } from '../attend-attempts.js';
import { EXIT } from '../exit-status.js';
import { printJson } from '../output.js';
import { choicesToResume } from '../reopen.js';
import { printStandings } from '../views/attempts.js';

export default async function attempts(given: string, flags: Flags & { resume?: boolean }): Promise<number> {
  await using home = await Home.open();
  const { id } = await home.find(given);
  const standings = await home.attempts(id);
  if (!flags.resume) {
    if (Object.keys(fromFlags(flags)).length > 0) throw new UsageError('Limits are for a run. Add --resume.');
    if (flags.json) printJson(standings);
    else printStandings(standings);
    return EXIT.finished;
  }
  const options = conversationOptions(await choicesToResume(home, id, flags));
  // One that was deleted keeps its place in the turn.
  const agent = Array.from({ length: standings.attempts.at(-1)?.number ?? 1 }, () => options.agent);
  for (const attempt of standings.attempts) {
    agent[attempt.number - 1] = conversationOptions(await choicesToResume(home, attempt.id, {})).agent;
  }
  return await attendAttempts(flags.json, (watch) => resumeAttempts(id, { ...options, ...watch, agent }));
}
