// A sandbox on another machine, however that is reached: sends the workspace, starts a back end there, and brings the
// changes back. The proxy and checkpoints stay here.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { SandboxSettings } from '../../../events/settings.js';
import { GloveboxError, messageOf, UsageError } from '../../../host/errors.js';
import type { Attachment, SandboxSpec, Service, ServiceSpec } from '../../backend.js';
import type { EnforcedLimits } from '../../limits.js';
import type { Mount } from '../../mounts/mounts.js';
import { DEFAULT_SANDBOX } from '../../settings.js';
import { backendFor } from '../backends.js';
import { launch, progressOf } from './launch.js';
import { Link } from './link.js';
import { type Machine, unwatched, type Watch } from './machine.js';
import { planFor } from './plan.js';
import { Sync } from './sync.js';
import { Tree } from './tree.js';

const MAX_WARNINGS = 100;
const Text = z.string().max(16_000);
const Texts = z.array(Text).max(MAX_WARNINGS);
const Cap = z.number().optional();
const Note = z.object({ stage: Text, progress: Text, warning: Text }).partial();
const Started = z.object({
  handle: Text,
  env: z.record(Text, Text),
  warnings: Texts,
  notices: Texts,
  hasRipgrep: z.boolean().optional(),
  limits: z.object({ memory: Cap, cpus: Cap, pids: Cap, lacking: Texts.optional() }).optional(),
});
const Counters = z.object({ memory: Text, pids: Text });

const UNSYNCED = 'unsynced';

/** One conversation's place on one machine. */
export interface Site {
  /** Names the machine in messages. */
  address: string;
  /** Here, for what is known of the far copy. */
  folder: string;
  /** Of the conversation's folder there. */
  name: string;
  /** For an engine there. */
  image?: string | undefined;
  /** Called again after a lost link. The `source` of a mount is relative to the far copy. */
  reach(watch: Watch, mounts: Mount[]): Promise<Machine>;
  /** Starts the guest, once the workspace is there. By default our program there does, with a back end of its own. */
  start?(link: Link, mounts: Mount[]): Promise<FarGuest>;
  /** Our program runs there, and is about to make the conversation's folder. */
  onContact?(): void;
}

export interface FarGuest
  extends Pick<Attachment, 'handle' | 'input' | 'output' | 'env' | 'warnings' | 'notices' | 'hasRipgrep' | 'limits'> {
  /** Ends all of the agent's processes. Gives why the guest never spoke, if it did not. */
  end(): Promise<string>;
}

export function folderOfSite(privateFolder: string, label: string): string {
  return join(privateFolder, 'remote', encodeURIComponent(label));
}

export function foldersOfSites(privateFolder: string): string[] {
  const sites = join(privateFolder, 'remote');
  return existsSync(sites) ? readdirSync(sites).map((name) => join(sites, name)) : [];
}

export function newName(privateFolder: string): string {
  return `${basename(privateFolder).replace(/\W/g, '-')}-${randomBytes(4).toString('hex')}`;
}

/** Whether the far copy may hold the only version of the agent's work. */
export function isUnsynced(folder: string): boolean {
  return existsSync(join(folder, UNSYNCED));
}

/** Checkpoints look at the workspace here. */
export async function startService(spec: ServiceSpec): Promise<Service> {
  const backend = await backendFor(DEFAULT_SANDBOX, spec.hostEnv);
  return backend.startService({ ...spec, settings: DEFAULT_SANDBOX });
}

/** Never `local`: without an image it is bubblewrap, and with one an engine. */
export function settingsThere(settings: SandboxSettings, image: string | undefined): SandboxSettings {
  return { ...settings, ssh: undefined, runtime: undefined, image, name: image ? 'auto' : 'bubblewrap' };
}

export async function attachAt(site: Site, spec: SandboxSpec): Promise<Attachment> {
  const { settings, hostEnv, workspace } = spec;
  const { address, folder, name } = site;
  if (settings.volumes.length > 0) {
    throw new UsageError(`The sandbox "${settings.name}" takes no volumes. Put those files in the workspace.`);
  }
  const plan = await planFor(spec);
  const sync = new Sync({ ...plan, here: new Tree(plan.source, join(folder, 'known.json')), folder, warn: spec.warn });

  const connect = async (watch: Watch): Promise<Link> => {
    const machine = await site.reach(watch, plan.mounts);
    const link = new Link(address, await launch(machine, name, { ...watch, hostEnv, workspace }));
    return link.orClose(watch.signal, async () => {
      site.onContact?.();
      link.epoch = await link.ask({ op: 'open' }, z.uuid());
      return link;
    });
  };
  const link = await connect(spec);
  const started = await link.orClose(spec.signal, async () => {
    spec.stage(`Sending the workspace to ${address}`);
    await sync.run(link, { isStart: true, onBytes: progressOf(spec) });
    spec.stage(`Starting the sandbox on ${address}`);
    return site.start?.(link, plan.mounts) ?? startBackend(link, plan.mounts, site, spec);
  });
  // From here until a last exchange, the far copy may hold the only version of the agent's work.
  const unsynced = join(folder, UNSYNCED);
  writeFileSync(unsynced, '');

  const exchange = async (): Promise<void> => {
    try {
      await sync.run(link);
    } catch (error) {
      if (!link.isLost) throw error;
      const another = await connect(unwatched(spec));
      await sync.run(another).finally(() => another.close());
      rmSync(unsynced, { force: true });
    }
  };
  const stillThere = (error: unknown): string =>
    `${messageOf(error)}\nThe latest changes are still on ${address}. Resume the conversation to bring them here.`;
  let turn = Promise.resolve();
  let failure = '';
  let stopping: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    await turn;
    try {
      // After a lost link, the next start brings what is left.
      if (link.isLost) return;
      failure = await started.end();
      await sync.run(link);
      rmSync(unsynced, { force: true });
    } catch (error) {
      spec.warn(stillThere(error));
    } finally {
      await link.close();
    }
  };
  return {
    handle: `${address} ${name} ${started.handle}`,
    input: started.input,
    output: started.output,
    env: { ...started.env, ...plan.env },
    // Never the far machine's: a registry is a host that our proxy lets through.
    registries: plan.registries,
    warnings: [...plan.warnings, ...started.warnings.map((text) => `On ${address}: ${text}`)],
    notices: started.notices,
    hasRipgrep: started.hasRipgrep,
    limits: started.limits,
    bringBack() {
      if (stopping) return stopping;
      const result = turn.then(exchange);
      turn = result.catch(() => {});
      return result.catch((error: unknown) => Promise.reject(new GloveboxError(stillThere(error))));
    },
    explainFailure: async () =>
      `On ${address}: ${failure || 'the sandbox ended as it started. Run `glovebox doctor`.'}`,
    stop() {
      stopping ??= stop();
      return stopping;
    },
  };
}

async function startBackend(
  link: Link,
  mounts: Mount[],
  { address, image }: Site,
  spec: SandboxSpec,
): Promise<FarGuest> {
  let warnings = 0;
  const onNote = (note: unknown): void => {
    const { stage, progress, warning } = Note.safeParse(note).data ?? {};
    if (stage) spec.stage(`${stage}, on ${address}`);
    if (progress) spec.progress(progress);
    if (warning && ++warnings <= MAX_WARNINGS) spec.warn(`On ${address}: ${warning}`);
  };
  const settings = settingsThere(spec.settings, image);
  const started = await link.ask({ op: 'attach', settings, mounts }, Started, onNote);
  const stream = link.open({ op: 'stream' });
  stream.onNote = (note) => onNote({ warning: Note.safeParse(note).data?.warning });
  return {
    ...started,
    input: stream,
    output: stream,
    limits: started.limits && { ...started.limits, counters: countersOver(link) },
    end: () => link.ask({ op: 'stop' }, Text),
  };
}

function countersOver(link: Link): EnforcedLimits['counters'] {
  return (readInside) =>
    link
      .ask({ op: 'counters' }, Counters, (path, channel) => {
        if (typeof path === 'string') void readInside(path).then((text) => channel.note([path, text]));
      })
      .catch(() => ({ memory: '', pids: '' }));
}
