// Finds an engine that answers, and pulls images with it.
import { GloveboxError, messageOf } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import { duration, revealControls, shorten } from '../../../host/text.js';
import type { SandboxSpec } from '../../backend.js';
import type { ImageEngine } from '../../images/engine.js';
import { Client, type EngineName, gist } from './client.js';
import { askFacts, type Facts } from './facts.js';

const BEAT_SECONDS = 10;
/** Off a terminal, a client says nothing while a layer arrives. This is how long one layer may take. */
const LAYER_WITHIN_MS = 30 * 60 * 1000;

export interface Engine extends ImageEngine {
  client: Client;
  facts: Facts;
}

interface Search {
  hostEnv: Environment;
  workspace: string;
  signal: AbortSignal;
}

/** The first of `names` that works. `onFound` may begin work that need not wait for the engine's answer. */
export async function findEngine(
  names: readonly EngineName[],
  { hostEnv, workspace, signal, warn }: Search & { warn?(text: string): void },
  onFound?: (client: Client) => void,
): Promise<Engine> {
  const reasons: string[] = [];
  let isInstalled = false;
  let silent: string | undefined;
  for (const name of names) {
    const client = Client.find(name, hostEnv, workspace);
    try {
      if (!client) throw new GloveboxError(`No ${name} program is on PATH. Install it, or choose another --sandbox.`);
      isInstalled = true;
      const asked = askFacts(client, signal);
      onFound?.(client);
      const engine = engineOf(client, await asked);
      if (silent) warn?.(`Using ${name}, since the engine before it does not answer. ${silent}`);
      return engine;
    } catch (error) {
      signal.throwIfAborted();
      reasons.push(messageOf(error));
      if (client) silent = messageOf(error);
    }
  }
  throw new NoEngine(reasons.join('\n'), isInstalled);
}

export class NoEngine extends GloveboxError {
  /** Whether any of those that were tried is installed. */
  readonly isInstalled: boolean;

  constructor(message: string, isInstalled: boolean) {
    super(message);
    this.isInstalled = isInstalled;
  }
}

export function engineOf(client: Client, facts: Facts): Engine {
  return {
    name: facts.kind,
    client,
    facts,
    run: (args, options) => client.run(args, options),
    pull: (ref, spec) => pull(client, ref, spec),
  };
}

async function pull(client: Client, ref: string, spec: SandboxSpec): Promise<void> {
  spec.stage(`Pulling ${ref}`);
  const began = Date.now();
  let layerNewsAt = 0;
  const onLine = (line: string) => {
    if (/^([0-9a-f]{12}: |Copying blob)/.test(line)) layerNewsAt = Date.now();
    if (line.trim()) spec.progress(shorten(revealControls(line), 300));
  };
  const beat = () => {
    if (Date.now() - layerNewsAt > LAYER_WITHIN_MS) return;
    spec.progress(`Still pulling, after ${duration(Math.round((Date.now() - began) / 1000))}`);
  };
  const timer = setInterval(beat, Math.min(BEAT_SECONDS, spec.settings.startupSeconds / 2) * 1000);
  try {
    const attempt = (name: string) => client.run(['pull', name], { signal: spec.signal, onLine });
    let outcome = await attempt(ref);
    // Podman may refuse to guess the registry that Docker takes for granted.
    if (outcome.code !== 0 && /short-name/.test(outcome.stderr)) outcome = await attempt(`docker.io/${ref}`);
    if (outcome.code === 0) return;
    throw new GloveboxError(
      `The image ${ref} could not be pulled: ${gist(outcome.stderr)}\n` +
        `Check its name, the network and the disk's room. For a private image, run "${client.command} login".`,
    );
  } finally {
    clearInterval(timer);
  }
}
