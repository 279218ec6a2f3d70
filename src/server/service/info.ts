// What a user is told of this server: what they can choose, and what they get if they choose nothing.
import type { ServerInfo } from '../../api/setup.js';
import { GloveboxError } from '../../host/errors.js';
import { BACKEND_NAMES, type BackendName } from '../../sandbox/backends/backends.js';
import type { ServerOptions } from '../options.js';
import type { Desk } from '../team/desks.js';
import type { Caller } from './access.js';
import type { Service } from './service.js';
import { REQUESTABLE } from './settings/requested.js';

export async function serverInfo({ desks, options, version }: Service, { user }: Caller): Promise<ServerInfo> {
  const desk = await desks.of(user.name);
  const { mode, plan, confirm, threshold, verify, budget } = desk.rules?.defaults ?? options.choices;
  const chosen = Object.entries({ mode, plan, confirm, 'confirm-threshold': threshold, verify, 'max-budget': budget });
  return {
    version,
    projects: desk.projects.top,
    model: readyModel(desk),
    defaults: Object.fromEntries(
      chosen.flatMap(([name, value]) => (value === undefined ? [] : [[name, value ?? 'none']])),
    ),
    sandboxes: BACKEND_NAMES.filter((name) => isOffered(name, desk, options)),
    concurrency: options.concurrency,
    providers: desk.models.providers,
    flags: REQUESTABLE,
  };
}

function isOffered(name: BackendName, desk: Desk, { choices }: ServerOptions): boolean {
  if (desk.rules?.allowsSandbox(name) === false) return false;
  if (name === 'remote') return choices.ssh !== undefined;
  if (name === 'kubernetes') return choices.sandbox === name;
  if (name === 'hosted') return choices.hostedUrl !== undefined;
  return name !== 'local' || desk.assembly.allowsUnsandboxed;
}

function readyModel({ assembly }: Desk): string | null {
  try {
    return assembly.model(assembly.forNew({})).name;
  } catch (error) {
    if (error instanceof GloveboxError) return null;
    throw error;
  }
}
