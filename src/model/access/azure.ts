// Azure's portal shows only a resource's host, so the path is filled in. A URL that has a path is used as it is.
import type { Door } from './access.js';

export const azure: Door = {
  address(given, { id, protocol }) {
    if (!given || !/^\/(openai\/?)?$/.test(given.pathname)) return given;
    const url = new URL(given);
    // A dated version belongs to the older API, which names the deployment in the path of a chat completion.
    const isDated = /^\d/.test(url.searchParams.get('api-version') ?? '');
    const older = protocol === 'chat' ? `/openai/deployments/${encodeURIComponent(id)}` : '/openai';
    url.pathname = isDated ? older : '/openai/v1';
    return url;
  },
};
