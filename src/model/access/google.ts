// Vertex AI's address, and the service account that signs in to it.
import { readFileSync, statSync } from 'node:fs';
import * as z from 'zod';
import { parseJson } from '../../events/json.js';
import { codeOf, UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { decodeText } from '../../host/text.js';
import type { Credentials, Door } from './access.js';
import type { Token } from './google-token.js';
import { placeIn } from './place.js';

const FILE = 'GOOGLE_APPLICATION_CREDENTIALS';
const MAX_FILE_BYTES = 65_536;
/** An older project has a domain before its id. */
const PROJECT = /^([a-z\d.-]{1,63}:)?[a-z\d-]{1,63}$/;

const ServiceAccount = z.object({
  client_email: z.string(),
  private_key: z.string(),
  project_id: z.string().regex(PROJECT).optional(),
  token_uri: z.url({ protocol: /^https?$/ }),
});
export type ServiceAccount = z.infer<typeof ServiceAccount>;

export const google: Door = {
  address(given, _model, env) {
    if (given?.pathname.includes('/projects/')) return given;
    const project = placeIn(env, ['VERTEXAI_PROJECT', 'GOOGLE_CLOUD_PROJECT'], PROJECT) ?? accountIn(env)?.project_id;
    if (!project) throw new UsageError('Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT to its id.');
    const location = placeIn(env, ['VERTEXAI_LOCATION', 'GOOGLE_CLOUD_LOCATION']) ?? 'global';
    const url = new URL(given ?? `https://${hostOf(location)}`);
    url.pathname = `${url.pathname.replace(/(\/v1)?\/*$/, '')}/v1/projects/${project}/locations/${location}`;
    return url;
  },
  signIn: { variables: FILE, find },
};

function hostOf(location: string): string {
  if (location === 'global') return 'aiplatform.googleapis.com';
  return location.includes('-') ? `${location}-aiplatform.googleapis.com` : `aiplatform.${location}.rep.googleapis.com`;
}

function find(_base: URL, env: Environment): Credentials | undefined {
  const account = accountIn(env);
  if (!account) return undefined;
  let token: Token | undefined;
  return {
    source: FILE,
    secrets: () => (token ? [token.value] : []),
    async headers(_url, _body, signal) {
      if (!token || Date.now() >= token.renewAt) {
        const { fetchToken } = await import('./google-token.js');
        token = await fetchToken(account, env, signal);
      }
      return { authorization: `Bearer ${token.value}` };
    },
  };
}

function accountIn(env: Environment): ServiceAccount | undefined {
  const path = env[FILE];
  if (!path) return undefined;
  const account = ServiceAccount.safeParse(parseJson(readSmallFile(path)));
  if (account.success) return account.data;
  throw new UsageError(
    `${FILE} does not name a service account's JSON key of at most 64 KiB. Download one, or set ` +
      'GOOGLE_OAUTH_ACCESS_TOKEN to what `gcloud auth print-access-token` prints.',
  );
}

/** The path is not repeated, because people put the key itself in the variable. */
function readSmallFile(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? decodeText(readFileSync(path)) : '';
  } catch (error) {
    throw new UsageError(`The file that ${FILE} names cannot be read (${codeOf(error)}). Set it to the key's path.`);
  }
}
