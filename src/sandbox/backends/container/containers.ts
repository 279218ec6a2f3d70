// The Docker and Podman back ends: the user's image, unchanged, with the guest's kit mounted in it.
import { codeOf, GloveboxError, messageOf } from '../../../host/errors.js';
import type { Backend } from '../../backend.js';
import { attach } from './attach.js';
import { ENGINE_NAMES, type EngineName } from './client.js';
import { NoEngine } from './engine.js';
import { destroy, enginesUsed, leftovers } from './owned.js';

const DESCRIPTION = `Commands run in a container. You can write in the workspace, in your home folder and in /tmp; \
the last two are private and last for this conversation. If you are root there, you can install system packages with \
the image's package manager; otherwise there is no sudo, and pip, npm, cargo and go install under your home folder. \
The network is reached through the HTTP proxy that is set in the environment. Git can commit and branch, but its \
settings and hooks are read-only and it has no credentials.`;

/** With no engine named, it takes the first that answers. `whyNotBubblewrap` goes before the reasons why none does. */
export function containers(named?: EngineName, whyNotBubblewrap?: string): Backend {
  const names = named ? [named] : ENGINE_NAMES;
  let chosen = named;
  const explain = (error: unknown): never => {
    if (error instanceof NoEngine && whyNotBubblewrap) {
      if (error.isInstalled) throw new GloveboxError(`${whyNotBubblewrap}\n${error.message}`);
      throw new GloveboxError(`Neither Docker nor Podman is on PATH. ${whyNotBubblewrap}`);
    }
    if (!codeOf(error)) throw error;
    throw new GloveboxError(
      `The container could not be set up: ${messageOf(error)}. Check that this path can be written and has room.`,
    );
  };
  return {
    get name() {
      return chosen ?? 'auto';
    },
    isolated: true,
    description: DESCRIPTION,
    async attach(spec) {
      // A conversation stays with the engine that has its packages.
      const used = named ? [] : enginesUsed(spec);
      const order = used.length > 0 ? used : names;
      const { engine, ...attachment } = await attach(order, spec).catch(explain);
      chosen = engine;
      return attachment;
    },
    startService: async (spec) => (await import('./service.js')).startService(names, spec).catch(explain),
    destroy,
    leftovers: async (hostEnv, keep) => (await Promise.all(names.map((name) => leftovers(name, hostEnv, keep)))).flat(),
  };
}
