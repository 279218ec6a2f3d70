// Trades a service account's signature for an access token, as in RFC 7523.
import { sign } from 'node:crypto';
import * as z from 'zod';
import type { Environment } from '../../host/folders.js';
import { connectionTo } from '../connection.js';
import { exchange } from '../exchange.js';
import { BrokenReply } from '../failures.js';
import type { ReplyReader } from '../protocol.js';
import { parseWire } from '../protocols/wire.js';
import type { ServiceAccount } from './google.js';

const Grant = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.number() });

export interface Token {
  value: string;
  /** Well before it expires, in milliseconds since 1970. */
  renewAt: number;
}

export async function fetchToken(
  account: ServiceAccount,
  env: Environment,
  signal: AbortSignal | undefined,
): Promise<Token> {
  const url = new URL(account.token_uri);
  const form = { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion: assertionOf(account) };
  let grant: z.infer<typeof Grant> | undefined;
  const reader: ReplyReader<z.infer<typeof Grant>> = {
    event: () => false,
    whole(json) {
      grant = parseWire(Grant, json);
    },
    reply: () => grant,
  };
  const { access_token, expires_in } = await exchange({
    post: await connectionTo(url, env),
    target: { url, headers: { 'content-type': 'application/x-www-form-urlencoded' } },
    body: new URLSearchParams(form).toString(),
    reader,
    timeoutSeconds: 60,
    signal,
  });
  return { value: access_token, renewAt: Date.now() + expires_in * 1000 * 0.75 };
}

function assertionOf({ client_email, private_key, token_uri }: ServiceAccount): string {
  const now = Math.floor(Date.now() / 1000);
  const scope = 'https://www.googleapis.com/auth/cloud-platform';
  const header = { alg: 'RS256', typ: 'JWT' };
  const claims = { iss: client_email, scope, aud: token_uri, iat: now, exp: now + 3600 };
  const text = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  try {
    return `${text}.${sign('sha256', Buffer.from(text), private_key).toString('base64url')}`;
  } catch {
    throw new BrokenReply('key', "the service account's private key is damaged");
  }
}
