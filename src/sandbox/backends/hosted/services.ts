// OpenHands' two APIs for renting a machine, as its own clients speak them. Each hands out an agent server.
import * as z from 'zod';
import type { SandboxSettings } from '../../../events/settings.js';
import { ANYTHING, CallFailed, type Endpoint } from './endpoint.js';

const DEFAULT_IMAGE = 'ghcr.io/openhands/agent-server:latest-python';
/** The user that their images are made for. */
const USER = 10001;
const START_SECONDS = 300;

export type State =
  { is: 'gone' | 'paused' } | { is: 'starting' | 'failed'; detail: string } | { is: 'ready'; url: string; key: string };

/** An `id` is ours for the runtime API, and the service's for the cloud. */
export interface RentalService {
  /** Calls `keep` with the id as soon as there is one. It takes no signal, since an id that is lost is still billed. */
  create(name: string, settings: SandboxSettings, keep: (id: string) => void): Promise<void>;
  look(id: string, signal?: AbortSignal): Promise<State>;
  resume(id: string, signal: AbortSignal): Promise<void>;
  /** Absent if it cannot. Like `remove`, it does nothing to a machine that is gone. */
  pause?(id: string): Promise<void>;
  remove(id: string): Promise<void>;
}

const Id = z.string().regex(/^\w[\w.:-]{0,255}$/);
const Word = z.string().max(4096).nullish();

const Runtime = z.object({
  runtime_id: Id.nullish(),
  id: Id.nullish(),
  status: z.string().max(100),
  pod_status: Word,
  url: Word,
  session_api_key: Word,
});

export function runtimeApi(api: Endpoint): RentalService {
  const find = async (id: string, signal?: AbortSignal) => {
    const found = await api.call('GET', `sessions/${id}`, Runtime, { signal }).catch(unlessMissing);
    return found?.status === 'stopped' ? undefined : found;
  };
  const order = async (action: 'pause' | 'resume' | 'stop', id: string, signal?: AbortSignal) => {
    const found = await find(id, signal);
    if (!found || (action === 'pause' && found.status === 'paused')) return;
    const json = { runtime_id: found.runtime_id ?? found.id };
    await api.call('POST', action, ANYTHING, {
      json,
      signal,
      seconds: action === 'resume' ? START_SECONDS : undefined,
    });
  };
  return {
    async create(name, { image = DEFAULT_IMAGE, runtime = 'sysbox-runc', hostedSize = 1 }, keep) {
      const id = `glovebox-${name}`;
      keep(id);
      const json = {
        image,
        command: '/usr/local/bin/openhands-agent-server --port 60000',
        working_dir: '/',
        environment: {},
        session_id: id,
        run_as_user: USER,
        fs_group: USER,
        image_pull_policy: 'IfNotPresent',
        runtime_class: runtime,
        ...(hostedSize > 1 && { resource_factor: hostedSize }),
      };
      await api.call('POST', 'start', ANYTHING, { json, seconds: START_SECONDS });
    },
    async look(id, signal) {
      const found = await find(id, signal);
      if (!found) return { is: 'gone' };
      if (found.status === 'paused') return { is: 'paused' };
      if (found.status === 'error') return { is: 'failed', detail: found.status };
      const detail = found.pod_status?.toLowerCase() || found.status;
      if (detail === 'ready') return { is: 'ready', url: found.url ?? '', key: found.session_api_key ?? '' };
      return { is: ['failed', 'unknown', 'crashloopbackoff'].includes(detail) ? 'failed' : 'starting', detail };
    },
    resume: (id, signal) => order('resume', id, signal),
    pause: (id) => order('pause', id),
    remove: (id) => order('stop', id),
  };
}

const SANDBOXES = 'api/v1/sandboxes';
const CloudSandbox = z.object({
  status: z.string().max(100),
  session_api_key: Word,
  exposed_urls: z.array(z.object({ name: Word, url: Word })).nullish(),
});

export function cloudApi(api: Endpoint): RentalService {
  return {
    async create(_name, { image }, keep) {
      const query = image ? `?${new URLSearchParams({ sandbox_spec_id: image })}` : '';
      const { id } = await api.call('POST', SANDBOXES + query, z.object({ id: Id }), { seconds: START_SECONDS });
      keep(id);
    },
    async look(id, signal) {
      const [found] = await api.call('GET', `${SANDBOXES}?id=${id}`, z.array(CloudSandbox.nullable()), { signal });
      if (!found || found.status === 'MISSING') return { is: 'gone' };
      if (found.status === 'PAUSED') return { is: 'paused' };
      const detail = found.status.toLowerCase();
      if (found.status !== 'RUNNING') return { is: found.status === 'ERROR' ? 'failed' : 'starting', detail };
      const url = found.exposed_urls?.find(({ name }) => name === 'AGENT_SERVER')?.url;
      return { is: 'ready', url: url ?? '', key: found.session_api_key ?? '' };
    },
    async resume(id, signal) {
      await api.call('POST', `${SANDBOXES}/${id}/resume`, ANYTHING, { signal, seconds: START_SECONDS });
    },
    async remove(id) {
      await api.call('DELETE', `${SANDBOXES}/${id}?sandbox_id=${id}`, ANYTHING).catch(unlessMissing);
    },
  };
}

function unlessMissing(error: unknown): undefined {
  if (error instanceof CallFailed && error.status === 404) return undefined;
  throw error;
}
