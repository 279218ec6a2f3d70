// Takes a delivery to /hooks/NAME. Nothing in it is read before its signature is checked.
import { createHmac, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import { parseJson } from '../../events/json.js';
import { BadDelivery, type Delivery } from '../../forge/forge.js';
import { sha256 } from '../../host/hash.js';
import { shorten } from '../../host/text.js';
import { type Book, NoSuchAutomation } from '../book.js';
import { definitionOf } from '../definition/file.js';
import { forgeOf } from '../publishing.js';
import { type Runner, secretFor } from '../runner.js';
import { OUR_MARK } from './forge-events.js';
import { takeWebhook } from './forge-webhooks.js';
import { type Intake, takeIn } from './intake.js';

const SIGNATURE = 'x-hub-signature-256';
const PROOFS = [SIGNATURE, 'x-gitea-signature', 'x-forgejo-signature', 'x-gitlab-token', 'webhook-signature'];
/** Of a generic body, the agent is shown this much. */
const MAX_PAYLOAD_CHARACTERS = 50_000;

const Written = z.object({ body: z.string().nullish() }).optional();
const Remarks = z.object({ comment: Written, review: Written });

export interface Receipt {
  /** `stored` is a forge's webhook that will be read when the forge's API answers. */
  status: Intake['kind'] | 'ignored' | 'stored';
  /** The ids of the runs that it made. */
  runs: string[];
  reason?: string;
}

export function refuseUnsigned(headers: Delivery['headers']): void {
  if (PROOFS.some((name) => headers[name])) return;
  throw new BadDelivery(401, 'Sign the body: X-Hub-Signature-256 is "sha256=" and its HMAC-SHA256, in hex.');
}

/** It, or its runs, are stored when this returns. */
export async function receive(book: Book, runner: Runner, name: string, delivery: Delivery): Promise<Receipt> {
  const standing = await book.standing(name);
  const file = definitionOf(standing);
  if (!file.webhook) throw new NoSuchAutomation(name);
  const secret = await secretFor(runner, standing, file.webhook);
  const intakes: (Intake | undefined)[] = [];
  if (file.forge && file.repository) {
    const forge = await forgeOf(file.repository, standing, runner);
    const webhook = forge.accept(delivery, secret);
    const taken = webhook ? await takeWebhook(book, runner, name, webhook) : [];
    if (!taken) return { status: 'stored', runs: [] };
    intakes.push(...taken);
  } else {
    checkSignature(delivery, secret);
    intakes.push(await takeGeneric(book, name, delivery, runner.now()));
  }
  const runs = intakes.flatMap((intake) => (intake?.kind === 'queued' ? [intake.run.id] : []));
  if (runs.length > 0) return { status: 'queued', runs };
  const first = intakes.find(Boolean);
  return { status: first?.kind ?? 'ignored', runs, reason: first?.kind === 'skipped' ? first.reason : undefined };
}

function checkSignature({ headers, body }: Delivery, secret: string): void {
  const shown = /^(?:sha256=)?([\da-f]{64})$/i.exec(headers[SIGNATURE] ?? '')?.[1];
  if (shown && timingSafeEqual(Buffer.from(shown, 'hex'), createHmac('sha256', secret).update(body).digest())) return;
  throw new BadDelivery(401, "X-Hub-Signature-256 is not the body's. Check the secret, and sign the exact bytes.");
}

async function takeGeneric(book: Book, name: string, { headers, body }: Delivery, now: number) {
  const event = headers['x-github-event'];
  const text = Buffer.from(body).toString().replaceAll('\0', '\ufffd');
  const { comment, review } = Remarks.safeParse(parseJson(text)).data ?? {};
  if (event === 'ping' || [comment, review].some((each) => each?.body?.includes(OUR_MARK))) return undefined;
  const key = headers['x-github-delivery'] || sha256(body);
  const cause = event && /^\w{1,50}$/.test(event) ? `Webhook (${event})` : 'Webhook';
  return takeIn(book, name, { trigger: 'webhook', cause, payload: shorten(text, MAX_PAYLOAD_CHARACTERS), key }, now);
}
