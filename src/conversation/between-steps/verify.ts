// Stands between the agent's "done" and the end of the run: the user's own command must pass first.
import type { BodyOf } from '../../events/events.js';
import type { Verification } from '../../events/settings.js';
import { counted, duration, lastCharacters } from '../../host/text.js';
import { GuestError, GuestLost } from '../../sandbox/guest.js';
import { plainText } from '../../sandbox/shell/plain-text.js';
import type { Outcome } from '../folds/story.js';
import type { Run } from '../run.js';

const SHOWN_CHARACTERS = 12_000;
/**
 * A shell of its own, since the agent's may hold any function or PATH. The output goes through a nameless file, so
 * that a server which the command leaves behind cannot hold it open. `kill 0` ends all that the command started.
 */
const SCRIPT = `file=$(mktemp) && exec 3>>"$file" 4<"$file" && rm "$file" || exit
trap : TERM
{ sleep "$2" && kill 0; } >/dev/null 2>&1 &
"$(command -v bash || echo /bin/sh)" -c "$1" </dev/null >&3 2>&3 3>&- 4<&-
status=$?
kill 0
tail -c 1000000 <&4
exit $status`;
/** For a command that ignores the request to end. */
const KILL_AFTER_SECONDS = 5;

type Attempt = Pick<BodyOf<'verification'>, 'exitCode' | 'output'>;

/** Undefined if the run goes on, either to mend a failure or to look at the inbox once more. */
export async function conclude(conclusion: Outcome, run: Run): Promise<Outcome | undefined> {
  const { log } = run;
  const { verify, plan } = log.settings;
  // A plan changes nothing, so the check waits for the run that carries it out.
  if (!verify || plan || conclusion.status !== 'finished' || log.state.verification.hasPassed) return conclusion;

  const { command, tries } = verify;
  await run.checkpointer.settle(run.signal);
  log.record({ type: 'verification_started', command });
  await log.flush();
  const { exitCode, output } = await attempt(verify, run);
  log.record({ type: 'verification', command, exitCode, output });
  if (exitCode === 0) return undefined;

  const how = exitCode === undefined ? 'did not end' : `failed with exit code ${exitCode}`;
  const text =
    `You are not done: the user's check ${how}.\n$ ${command}\n${output}\n` +
    'Fix the cause, not the check, and finish again. If you cannot, finish with outcome "blocked" and say why.';
  log.record({ type: 'notice', reason: 'verification', text });
  if (log.state.verification.failures < tries) return undefined;
  return {
    status: 'unverified',
    message: `The agent says that it is done, but \`${command}\` has failed ${counted(tries, 'time')}.`,
  };
}

async function attempt({ command, seconds }: Verification, { sandbox, signal }: Run): Promise<Attempt> {
  const startedAt = performance.now();
  const tooLate = `[It was stopped after ${duration(seconds)}.]`;
  const kill = AbortSignal.timeout(Math.ceil(seconds + KILL_AFTER_SECONDS) * 1000);
  try {
    const options = { signal: AbortSignal.any([signal, kill]) };
    const { exitCode, stdout } = await sandbox.exec(
      ['/bin/sh', '-c', SCRIPT, 'verify', command, `${seconds}`],
      options,
    );
    const caps = exitCode === 0 ? [] : (await sandbox.limitsHit()).map((hit) => `[${hit}]`);
    const whole = [sandbox.secrets.mask(plainText(stdout)).trimEnd(), ...caps].join('\n');
    const output = whole.length > SHOWN_CHARACTERS ? `[…]\n${lastCharacters(whole, SHOWN_CHARACTERS)}` : whole;
    const isLate = performance.now() - startedAt >= seconds * 1000;
    return isLate ? { output: `${output}\n${tooLate}`.trim() } : { exitCode, output };
  } catch (error) {
    signal.throwIfAborted();
    if (kill.aborted) return { output: tooLate };
    if (error instanceof GuestError || error instanceof GuestLost) return { output: error.message };
    throw error;
  }
}
