// Checks what a user says about the service. Its key is never among the settings, since those are logged.
import type { SandboxSettings } from '../../../events/settings.js';
import { UsageError } from '../../../host/errors.js';

export const KEY_VARIABLE = 'GLOVEBOX_HOSTED_API_KEY';

const MAX_URL_CHARACTERS = 1024;

export function checkHosted({ hostedUrl, hostedApi = 'runtime', hostedSize, runtime }: SandboxSettings): void {
  if (!hostedUrl) throw new UsageError('The sandbox "hosted" needs a service: --hosted-url https://HOST.');
  // The address is not quoted, as it may hold a key.
  if (!safeUrl(hostedUrl)) {
    throw new UsageError(
      'The address of a hosted service must be https://HOST[/PATH], or http on loopback, with no user, password or ' +
        `query. Its key goes in ${KEY_VARIABLE}.`,
    );
  }
  if (hostedApi !== 'runtime' && hostedApi !== 'cloud') throw new UsageError('`hostedApi` must be runtime or cloud.');
  if (hostedSize !== undefined && ![1, 2, 4, 8].includes(hostedSize)) {
    throw new UsageError("The hosted sandbox's size must be 1, 2, 4 or 8.");
  }
  if (hostedApi === 'cloud' && (hostedSize || runtime)) {
    throw new UsageError('The cloud API takes no size and no runtime. Take that out, or use the runtime API.');
  }
}

/** Undefined unless a key may be sent there, and the address itself logged. Its path ends in a slash. */
export function safeUrl(text: unknown): URL | undefined {
  if (typeof text !== 'string' || text.length > MAX_URL_CHARACTERS || !URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (url.username || url.password || url.search || url.hash) return undefined;
  url.pathname = url.pathname.replace(/\/*$/, '/');
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)) ? url : undefined;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}
