// The operator's variables for identity providers. A wrong one stops the server at its start, not somebody's sign-in.
import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { Role } from '../../api/team.js';
import { readTextFile } from '../../choices/text-file.js';
import { parseJson } from '../../events/json.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import type { ServerOptions } from '../options.js';

const MAX_CERTIFICATE_BYTES = 64 * 1024;
/** What follows `GLOVEBOX_OIDC_` and `GLOVEBOX_SAML_`. */
export const NAMES = {
  OIDC: ['ISSUER', 'CLIENT_ID', 'CLIENT_SECRET', 'CLIENT_AUTH', 'SCOPES', 'NAME_CLAIM', 'GROUPS_CLAIM', 'LABEL'],
  SAML: ['URL', 'ISSUER', 'CERTIFICATE', 'NAME_ATTRIBUTE', 'GROUPS_ATTRIBUTE', 'LABEL'],
} as const;

export interface OidcSettings {
  label: string;
  issuer: URL;
  clientId: string;
  clientSecret?: string;
  clientAuth?: 'basic' | 'post';
  scopes?: string;
  nameClaim: string;
  groupsClaim: string;
}

export interface SamlSettings {
  label: string;
  url: string;
  issuer: string;
  /** As PEM. There are two while the provider changes its key. */
  certificates: string[];
  nameAttribute?: string;
  groupsAttribute?: string;
}

export interface SignInSettings {
  /** Where providers send people back to. It never comes from a request. */
  origin: string;
  groups: Record<Role, string[]>;
  oidc?: OidcSettings;
  saml?: SamlSettings;
}

/** Undefined if no provider is set up. */
export async function readSignInSettings({
  env,
  publicUrl,
}: Pick<ServerOptions, 'env' | 'publicUrl'>): Promise<SignInSettings | undefined> {
  const oidc = readOidc(env);
  const saml = await readSaml(env);
  if (!oidc && !saml) return undefined;
  if (!publicUrl) throw new UsageError('An identity provider must know where to send people back. Give --public-url.');
  const groups = {
    admin: readGroups(env, 'GLOVEBOX_ADMIN_GROUPS'),
    member: readGroups(env, 'GLOVEBOX_MEMBER_GROUPS'),
    viewer: readGroups(env, 'GLOVEBOX_VIEWER_GROUPS'),
  };
  if (Object.values(groups).flat().length > 0) return { origin: publicUrl, groups, oidc, saml };
  throw new UsageError(
    'Nobody could sign in. Name groups in GLOVEBOX_ADMIN_GROUPS, GLOVEBOX_MEMBER_GROUPS or GLOVEBOX_VIEWER_GROUPS.',
  );
}

/** The highest that any of their groups has. Case counts, since a provider may let anyone make `Admins` beside `admins`. */
export function roleOf(theirs: readonly string[], { groups }: SignInSettings): Role | undefined {
  return Role.options.find((role) => groups[role].some((group) => group === '*' || theirs.includes(group)));
}

function readOidc(env: Environment): OidcSettings | undefined {
  const given = variables(env, 'OIDC');
  if (!given) return undefined;
  const clientAuth = given.optional('CLIENT_AUTH')?.toLowerCase();
  if (clientAuth !== undefined && clientAuth !== 'basic' && clientAuth !== 'post') {
    throw new UsageError('GLOVEBOX_OIDC_CLIENT_AUTH takes basic or post.');
  }
  const issuer = given.required('ISSUER').replace(/\/\.well-known\/openid-configuration$/, '');
  return {
    label: given.optional('LABEL') ?? 'OpenID Connect',
    issuer: secureUrl('GLOVEBOX_OIDC_ISSUER', issuer),
    clientId: given.required('CLIENT_ID'),
    clientSecret: given.optional('CLIENT_SECRET'),
    clientAuth,
    scopes: given.optional('SCOPES'),
    nameClaim: given.optional('NAME_CLAIM') ?? 'email',
    groupsClaim: given.optional('GROUPS_CLAIM') ?? 'groups',
  };
}

async function readSaml(env: Environment): Promise<SamlSettings | undefined> {
  const given = variables(env, 'SAML');
  if (!given) return undefined;
  return {
    label: given.optional('LABEL') ?? 'SAML',
    url: secureUrl('GLOVEBOX_SAML_URL', given.required('URL')).href,
    issuer: given.required('ISSUER'),
    certificates: await readCertificates(given.required('CERTIFICATE')),
    nameAttribute: given.optional('NAME_ATTRIBUTE'),
    groupsAttribute: given.optional('GROUPS_ATTRIBUTE'),
  };
}

/** Undefined if none of that kind is set. */
function variables<Kind extends keyof typeof NAMES>(env: Environment, kind: Kind) {
  type Name = (typeof NAMES)[Kind][number];
  const prefix = `GLOVEBOX_${kind}_`;
  const known = NAMES[kind].map((name) => prefix + name);
  const set = Object.keys(env).filter((name) => name.startsWith(prefix) && env[name]?.trim());
  if (set.length === 0) return undefined;
  const stray = set.find((name) => !known.includes(name));
  if (stray) throw new UsageError(`There is no variable ${stray}. There are ${known.join(', ')}.`);
  const optional = (name: Name) => env[prefix + name]?.trim() || undefined;
  function required(name: Name): string {
    const value = optional(name);
    if (value) return value;
    throw new UsageError(`${set[0]} is set, so ${prefix}${name} is needed too. See docs/teams.md.`);
  }
  return { optional, required };
}

function secureUrl(variable: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url?.hostname ?? '');
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback)) return url;
  throw new UsageError(`${variable} takes an https address. Plain http will do only on loopback.`);
}

/** PEM, the bare base64 of a provider's metadata, or the path of a file that holds either. */
async function readCertificates(given: string): Promise<string[]> {
  const isPath = !/^MII[A-Za-z\d+/=\s]+$|-----BEGIN/.test(given);
  const text = isPath ? await readTextFile(given, MAX_CERTIFICATE_BYTES) : given.replaceAll('\\n', '\n');
  const blocks = Array.from(text.matchAll(/-----BEGIN CERTIFICATE-----([^-]*)/gi), ([, body = '']) => body);
  try {
    const bodies = blocks.length > 0 ? blocks : [text];
    return bodies.map((body) => new X509Certificate(Buffer.from(body, 'base64')).toString());
  } catch {
    throw new UsageError("GLOVEBOX_SAML_CERTIFICATE holds no certificate. Give the provider's signing one, as PEM.");
  }
}

/** With commas between, or as JSON for names that have commas of their own, as LDAP's do. */
function readGroups(env: Environment, variable: string): string[] {
  const text = env[variable]?.trim() ?? '';
  const { data } = z.array(z.string()).safeParse(text.startsWith('[') ? parseJson(text) : text.split(/[,\n]/));
  if (data) return data.map((group) => group.trim()).filter(Boolean);
  throw new UsageError(`${variable} takes names with commas between, or a JSON list such as ["cn=dev,dc=example"].`);
}
