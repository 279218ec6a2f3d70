// Tells the `notify` address of an outcome or a need for approval: at least once, with the same delivery id each time.
import { createHmac } from 'node:crypto';
import { GloveboxError, messageOf } from '../host/errors.js';
import { dollars, shorten } from '../host/text.js';
import { guardedFetch } from '../mcp/fetch.js';
import { PrivateAddress } from '../sandbox/egress/gate.js';
import type { Book } from './book.js';
import { definitionOf, type Notify } from './definition/file.js';
import type { Notice, Standing } from './record.js';
import { type Runner, secretFor } from './runner.js';

const TIMEOUT_MS = 10_000;
/** With waits that double from half a minute, the last is about two hours after the first. */
const MAX_TRIES = 9;
const FIRST_WAIT_MS = 30_000;

/** Sends those that are due. Putting off a notice's next try is what claims it. */
export async function sendNotices(book: Book, runner: Runner, signal: AbortSignal, name?: string): Promise<void> {
  for await (const { key, value } of book.notices.all({ prefix: name && `${name}/` })) {
    if (signal.aborted) return;
    if (value.notBefore > runner.now()) continue;
    let isOurs = false;
    await book.notices.update(key, (current) => {
      isOurs = current?.tries === value.tries;
      if (!current || !isOurs) return current;
      return { ...current, tries: current.tries + 1, notBefore: runner.now() + FIRST_WAIT_MS * 2 ** current.tries };
    });
    if (!isOurs) continue;
    const [automation = ''] = key.split('/');
    try {
      await post(key, value, await book.standing(automation), runner, signal);
    } catch (error) {
      if (signal.aborted) return;
      const isLast = value.tries + 1 >= MAX_TRIES;
      const next = isLast ? 'It is given up.' : 'It will be tried again.';
      runner.report(new GloveboxError(`A notice of ${automation} was not sent: ${messageOf(error)} ${next}`));
      if (!isLast) continue;
    }
    await book.notices.delete(key);
  }
}

/** No error quotes the address: Slack's is a secret. */
async function post(id: string, notice: Notice, standing: Standing, runner: Runner, signal: AbortSignal) {
  const { notify } = definitionOf(standing);
  if (!notify) return;
  const url = /^https?:/i.test(notify.url) ? notify.url : await secretFor(runner, standing, notify.url);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new GloveboxError(`${notify.url} holds no address.`);
  const log = notice.run?.conversation && runner.logUrl(notice.run.conversation);
  const body = JSON.stringify(bodyOf(standing.name, notice, notify.format ?? formatFor(url), log));
  const secret = notify.secret && (await secretFor(runner, standing, notify.secret));
  const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const send = guardedFetch(await runner.forgeEnvironment(standing)) ?? fetch;
  const response = await send(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'x-glovebox-delivery': id,
      ...(signature && { 'x-hub-signature-256': signature }),
    },
    body,
    redirect: 'manual',
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  }).catch((error: unknown) => {
    if (error instanceof PrivateAddress)
      throw new GloveboxError('its address is private, and no admin has allowed it.');
    throw new GloveboxError('its address cannot be reached.');
  });
  await response.body?.cancel();
  if (!response.ok) throw new GloveboxError(`its address answered with status ${response.status}.`);
}

function formatFor(url: string): Notify['format'] {
  return new URL(url).hostname === 'hooks.slack.com' ? 'slack' : 'json';
}

export function bodyOf(
  automation: string,
  { event, run, reason }: Notice,
  format: Notify['format'],
  log?: string,
): object {
  if (format !== 'slack') return { event, automation, run, reason, log };
  const cost = run?.cost ? `, ${dollars(run.cost)}` : '';
  const [headline, detail] = {
    run_ended: [`${run?.status}${cost}`, run?.message],
    approval_needed: ['needs approval', run?.message],
    disabled: ['switched itself off', reason ?? ''],
  }[event];
  const cause = run ? ` (${run.cause})` : '';
  const lines = [`*${automation}*: ${headline}${cause}`, shorten(detail ?? '', 2000), run?.url, log];
  // With these three escaped, an issue's title can neither call the whole channel nor disguise a link.
  const text = lines
    .filter(Boolean)
    .join('\n')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return { text, unfurl_links: false };
}
