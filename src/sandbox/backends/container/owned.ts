// Which containers are ours. One is removed only if its labels name this state folder.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { type Environment, stateFolder } from '../../../host/folders.js';
import { sha256 } from '../../../host/hash.js';
import { findProgram, isProgram } from '../../../host/programs.js';
import { writeSharedFile } from '../../../host/whole-files.js';
import type { Leftover, SandboxPlace } from '../../backend.js';
import { imageLeftovers } from '../../images/records.js';
import { readSmallFile } from '../../small-file.js';
import { Client, ENGINE_NAMES, type EngineName } from './client.js';
import { engineOf } from './engine.js';
import { askFacts } from './facts.js';

export const LABEL = { state: 'glovebox.state', conversation: 'glovebox.conversation', recipe: 'glovebox.recipe' };
const INSPECTED_AT_ONCE = 200;

const Container = z.object({
  Id: z.string(),
  Name: z.string(),
  State: z.object({ Running: z.boolean(), OOMKilled: z.boolean(), ExitCode: z.number() }),
  Config: z.object({ Labels: z.record(z.string(), z.string()).nullish() }),
  SizeRw: z.number().nullish(),
});
export type Container = z.infer<typeof Container>;

/** Where the client was found while a workspace was known, for the commands that know none. */
const KnownClient = z.object({ program: z.string(), PATH: z.string() });

export function digest(text: string): string {
  return sha256(text).slice(0, 12);
}

export function containerName({ privateFolder }: SandboxPlace): string {
  return `glovebox-${basename(privateFolder).replace(/[^\w.-]/g, '-')}-${digest(privateFolder).slice(0, 6)}`;
}

export function stateLabel(hostEnv: Environment): string {
  return `${LABEL.state}=${stateFolder(hostEnv)}`;
}

/** The conversation's own files for its container. No container can write here. */
export function containerFolder({ privateFolder }: SandboxPlace): string {
  return join(privateFolder, 'container');
}

/** The engines in which this conversation has had a container. */
export function enginesUsed(place: SandboxPlace): EngineName[] {
  return ENGINE_NAMES.filter((name) => existsSync(join(containerFolder(place), `in-${name}`)));
}

export function noteUse(client: Client, place: SandboxPlace): void {
  noteClient(client, place.hostEnv);
  saveText(join(containerFolder(place), `in-${client.command}`), '');
}

export function noteClient({ command, program, env }: Client, hostEnv: Environment): void {
  saveText(join(stateFolder(hostEnv), 'engines', `${command}.json`), JSON.stringify({ program, PATH: env.PATH }));
}

export function saveText(file: string, text: string): void {
  if (readSmallFile(file) === text) return;
  writeSharedFile(file, text);
}

/** Undefined if this state folder has never used that engine, or if it has been uninstalled. */
function knownClient(name: EngineName, hostEnv: Environment): Client | undefined {
  const text = readSmallFile(join(stateFolder(hostEnv), 'engines', `${name}.json`));
  const known = KnownClient.safeParse(parseJson(text ?? '')).data;
  return known && isProgram(known.program)
    ? new Client(name, known.program, { ...hostEnv, PATH: known.PATH })
    : undefined;
}

/** Those of `names` that exist, whoever made them. */
export async function inspect(client: Client, names: string[], signal?: AbortSignal): Promise<Container[]> {
  const { stdout } = await client.run(['container', 'inspect', ...names], { signal });
  return z.array(Container).safeParse(parseJson(stdout)).data ?? [];
}

export function isOurs(container: Container, hostEnv: Environment): boolean {
  return container.Config.Labels?.[LABEL.state] === stateFolder(hostEnv);
}

export async function remove(client: Client, id: string, signal?: AbortSignal): Promise<void> {
  await client.must(`remove the container ${id.slice(0, 12)}`, ['rm', '--force', '--volumes', id], { signal });
}

async function listOurs(client: Client, hostEnv: Environment, ...labels: string[]): Promise<string[]> {
  const filters = [stateLabel(hostEnv), ...labels].map((label) => `--filter=label=${label}`);
  const text = await client.must('list its containers', ['ps', '--all', '--quiet', '--no-trunc', ...filters]);
  return text.split('\n').filter(Boolean);
}

export async function destroy(place: SandboxPlace): Promise<void> {
  const { privateFolder, hostEnv } = place;
  for (const client of enginesUsed(place).flatMap((name) => knownClient(name, hostEnv) ?? [])) {
    const ids = await listOurs(client, hostEnv, `${LABEL.conversation}=${basename(privateFolder)}`);
    for (const id of ids) await remove(client, id);
    if (process.getuid?.() !== 0) await takeBackFiles(client, privateFolder);
  }
}

/** Root in a rootless container can give files to ids whose folders the user cannot empty. */
async function takeBackFiles(client: Client, privateFolder: string): Promise<void> {
  const { kind, isRootless, isForeign } = await askFacts(client);
  const chown = findProgram('chown', client.env, privateFolder);
  if (kind !== 'podman' || !isRootless || isForeign || !chown) return;
  await client.run(['unshare', chown, '-hRP', '0:0', privateFolder]);
}

export async function leftovers(
  name: EngineName,
  hostEnv: Environment,
  keep: ReadonlySet<string>,
): Promise<Leftover[]> {
  const client = knownClient(name, hostEnv);
  if (!client) return [];
  const ids = await listOurs(client, hostEnv);
  const found: Leftover[] = [];
  for (let at = 0; at < ids.length; at += INSPECTED_AT_ONCE) {
    for (const container of await inspect(client, ['--size', ...ids.slice(at, at + INSPECTED_AT_ONCE)])) {
      const conversation = container.Config.Labels?.[LABEL.conversation] ?? '';
      // One that runs has a live owner, since a dead one's is stopped at once.
      if (!isOurs(container, hostEnv) || container.State.Running || keep.has(conversation)) continue;
      found.push({
        description: `container ${container.Name.replace(/^\//, '')}`,
        bytes: container.SizeRw ?? undefined,
        // Without --force, in case it has been resumed since.
        remove: async () => void (await client.must('remove a container', ['rm', '--volumes', container.Id])),
      });
    }
  }
  const images = await imageLeftovers(engineOf(client, await askFacts(client)), hostEnv, keep);
  return [...found, ...(await unusedVolumes(client, hostEnv)), ...images];
}

async function unusedVolumes(client: Client, hostEnv: Environment): Promise<Leftover[]> {
  const list = async (filter: string) => {
    const text = await client.must('list its volumes', ['volume', 'ls', '--quiet', `--filter=${filter}`]);
    return text.split('\n').filter(Boolean);
  };
  // Apart, because some versions of Podman give what passes either of two filters.
  const [ours, unused] = await Promise.all([list(`label=${stateLabel(hostEnv)}`), list('dangling=true')]);
  return ours
    .filter((volume) => unused.includes(volume))
    .map((volume) => ({
      description: `volume ${volume}`,
      remove: async () => void (await client.must('remove a volume', ['volume', 'rm', volume])),
    }));
}
