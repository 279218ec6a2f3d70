// What a forge's refusal means: whether waiting cures it, for how long, and what to do if not.
import { revealControls, shorten } from '../host/text.js';
import type { Call, Reply } from './exchange.js';
import { ForgeError } from './forge.js';

const ADVICE: Record<number, string> = {
  401: 'The token is wrong, revoked or expired: make a new one.',
  403: 'The token or its user lacks a permission: see docs/pull-requests.md.',
  404: 'Check the URL, and that the token may see the repository.',
};
/** GitHub asks for a minute when it names no time. */
const DEFAULT_WAIT = 60;
const MAX_WAIT = 3600;

/** Each forge nests its reasons in its own way, so all the strings are taken. */
function reasonIn(text: string): string {
  const reasons: string[] = [];
  try {
    JSON.parse(text, (key, value) => {
      if (typeof value === 'string' && !/url|^status$/.test(key)) reasons.push(value);
      return value;
    });
  } catch {
    return text.trimStart().startsWith('<') ? '' : text;
  }
  return reasons.join('; ');
}

/** Times are taken against the forge's own clock, since ours may differ. */
function waitIn({ headers }: Reply): number | undefined {
  const now = Date.parse(headers.date ?? '') || Date.now();
  const after = headers['retry-after'];
  const isSpent = (headers['x-ratelimit-remaining'] ?? headers['ratelimit-remaining']) === '0';
  const reset = isSpent ? Number(headers['x-ratelimit-reset'] ?? headers['ratelimit-reset']) : Number.NaN;
  const waits = [after ? Number(after) : Number.NaN, (Date.parse(after ?? '') - now) / 1000, reset - now / 1000];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.min(MAX_WAIT, Math.max(0, Math.ceil(wait)));
}

export function refusalOf(call: Call, reply: Reply, token: string): ForgeError {
  const { status } = reply;
  const said = reasonIn(reply.text).replaceAll(token, '[token]').replace(/\s+/g, ' ').trim();
  const reason = revealControls(shorten(said, 400)).replace(/\.$/, '');
  const what = `${call.url.host} answered ${status} to ${call.method} ${call.url.pathname}${reason && `: ${reason}`}.`;
  const wait = waitIn(reply);
  if (status === 429 || (status === 403 && (wait !== undefined || /rate limit/i.test(said)))) {
    const waitSeconds = wait ?? DEFAULT_WAIT;
    return new ForgeError(`${what} Its rate limit ends in ${waitSeconds} s.`, { status, isPassing: true, waitSeconds });
  }
  if (status >= 500 || status === 408) return new ForgeError(what, { status, isPassing: true, waitSeconds: wait });
  return new ForgeError(`${what} ${ADVICE[status] ?? ''}`.trim(), { status });
}

/** For `catch`: gives `value` in place of a lasting refusal with one of these statuses. */
export function ifRefused<T>(statuses: number[], value: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof ForgeError && !error.isPassing && statuses.includes(error.status ?? 0)) return value;
    throw error;
  };
}
