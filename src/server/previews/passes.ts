// Who may see a preview. The API gives a ticket, which the preview's origin trades once for a cookie. Both open that one
// preview and nothing else, and neither outlasts the sign-in that asked for it, or this process.
import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { sha256 } from '../../host/hash.js';
import type { Caller } from '../service/access.js';
import type { Target } from './origins.js';

const TICKET_MS = 2 * 60 * 1000;
const PASS_MS = 24 * 60 * 60 * 1000;
/** Of tickets, and of cookies. Past it the oldest ends. */
const MAX_OF_A_KIND = 5000;

/** Matches any cookie of ours, in a Cookie or a Set-Cookie header. Ports share cookies, so there may be several. */
export const OUR_COOKIE = /^[\s=]*(__Host-)?glovebox-preview/i;

export interface Pass {
  target: Target;
  label: string;
  origin: URL;
  /** The origins that may put it in a frame. */
  framers: string[];
  hasOwnPort: boolean;
  caller: Caller;
}

class Issued<Value extends { pass: Pass }> {
  readonly #entries = new Map<string, Value & { expires: number }>();

  add(value: Value, lasts: number): string {
    const secret = randomBytes(32).toString('base64url');
    this.#entries.set(sha256(secret), { ...value, expires: Date.now() + lasts });
    const [oldest = ''] = this.#entries.keys();
    if (this.#entries.size > MAX_OF_A_KIND) this.#entries.delete(oldest);
    return secret;
  }

  get(secret: string, label: string): Value | undefined {
    const entry = this.#entries.get(sha256(secret));
    const isValid = entry?.pass.label === label && entry.expires > Date.now() && !entry.pass.caller.signedOut.aborted;
    return isValid ? entry : undefined;
  }

  delete(secret: string): void {
    this.#entries.delete(sha256(secret));
  }
}

export class Passes {
  readonly #tickets = new Issued<{ pass: Pass; path: string }>();
  readonly #cookies = new Issued<{ pass: Pass }>();

  ticketFor(pass: Pass, path: string): string {
    return this.#tickets.add({ pass, path }, TICKET_MS);
  }

  /** Gives a Set-Cookie header, and where to go on to. */
  redeem(ticket: string, label: string): { cookie: string; url: string } | undefined {
    const { pass, path } = this.#tickets.get(ticket, label) ?? {};
    if (!pass) return undefined;
    this.#tickets.delete(ticket);
    const name = `${isCrossSiteSafe(pass) ? '__Host-' : ''}glovebox-preview-${label}`;
    const lax = `SameSite=Lax${pass.origin.protocol === 'https:' ? '; Secure' : ''}`;
    const attributes = `Path=/; Max-Age=${PASS_MS / 1000}; HttpOnly; ${isCrossSiteSafe(pass) ? IN_ANY_FRAME : lax}`;
    return { cookie: `${name}=${this.#cookies.add({ pass }, PASS_MS)}; ${attributes}`, url: pass.origin.origin + path };
  }

  shownBy({ headers }: IncomingMessage, label: string): Pass | undefined {
    const ours = (headers.cookie ?? '').split(';').filter((cookie) => OUR_COOKIE.test(cookie));
    return ours.map((cookie) => this.#cookies.get(cookie.split('=')[1] ?? '', label)?.pass).find(Boolean);
  }
}

/** A frame from another site keeps only such cookies. */
export const IN_ANY_FRAME = 'SameSite=None; Secure; Partitioned';

/** Whether browsers take such a cookie here. A preview on a port is of the console's own site, and needs none. */
export function isCrossSiteSafe({ origin, hasOwnPort }: Pass): boolean {
  return !hasOwnPort && (origin.protocol === 'https:' || origin.hostname.endsWith('.localhost'));
}
