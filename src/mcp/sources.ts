// Where servers are defined, and how far each source is trusted. Only a file that the agent cannot write may use the
// host's variables or start a program on the host. A file in the workspace is read, and its servers run, in the sandbox.
import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { parseJson } from '../events/json.js';
import type { Settings } from '../events/settings.js';
import { codeOf, messageOf, UsageError } from '../host/errors.js';
import { contains, type Environment, homeFolder } from '../host/folders.js';
import { checkList } from '../host/options.js';
import { routeTo } from '../host/programs.js';
import { writePrivateFile } from '../host/whole-files.js';
import { GuestError } from '../sandbox/guest.js';
import { parseVolume } from '../sandbox/mounts/volumes.js';
import { placesOf } from '../sandbox/mounts/workspace.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { MAX_CONFIG_BYTES, readConfig } from './config-text.js';
import { type Definition, type Definitions, readDefinitions } from './definition.js';
import type { Variables } from './variables.js';

export interface Source extends Definitions {
  kind: 'user' | 'object' | 'workspace';
  /** Absolute for the user's file, and relative for one in the workspace. */
  path?: string;
}

export interface Listed {
  server: Definition;
  kind: Source['kind'];
  path?: string;
}

/** The workspace first. */
export function writableFolders({ workspace, sandbox }: Pick<Settings, 'workspace' | 'sandbox'>): string[] {
  const volumes = sandbox.volumes.map(parseVolume).filter(({ access }) => access === 'rw');
  return [workspace, ...volumes.flatMap(({ host }) => placesOf(host))];
}

export function isWithinReach(path: string, folders: string[]): boolean {
  return placesOf(path).some((place) => folders.some((folder) => contains(folder, place)));
}

/** As the settings keep them: a file in the workspace gets a relative path, which marks it as untrusted for good. */
export function placeFiles(given: readonly string[], settings: Settings, earlier: Settings | undefined): string[] {
  const { workspace } = settings;
  return checkList(given, '`mcpFiles`', (written) => {
    const path = resolve(written);
    const known = earlier?.mcp?.files.find((file) => !isAbsolute(file) && join(earlier.workspace, file) === path);
    if (known) return known;
    if (!isWithinReach(path, writableFolders(settings))) return path;
    const inside = [path, ...placesOf(path)].find((place) => contains(workspace, place));
    if (!inside) throw new UsageError(`${path} is in a volume that the agent can write to. Keep it elsewhere.`);
    if (!routeTo(path)) throw new UsageError(`${path} does not exist. Check the path.`);
    return relative(workspace, inside) || '.';
  });
}

export function readUserFile(path: string): Source {
  let bytes: Buffer;
  try {
    const info = statSync(path);
    if (!info.isFile()) throw new Error('it is not a regular file');
    if (info.size > MAX_CONFIG_BYTES) throw new Error('it is over the limit of 1 MiB');
    bytes = readFileSync(path);
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'it does not exist' : messageOf(error);
    throw new UsageError(`${path} cannot be used: ${cause}. Check the path, or leave it out with --mcp-config none.`);
  }
  return { ...withoutFaults(readConfig(bytes, path)), kind: 'user', path };
}

export function readObject(entries: unknown): Source {
  const read = withoutFaults(readDefinitions(entries, '`mcpServers`'));
  for (const [name, server] of read.servers) {
    if (server?.type === 'stdio' && !server.sandbox) {
      throw new UsageError(`The MCP server "${name}" can run on the host only if a file says so. Use \`mcpFiles\`.`);
    }
  }
  return { ...read, kind: 'object' };
}

/** Whatever is wrong with it is among its `faults`: a repository's file never stops a run. */
export async function readWorkspaceFile(sandbox: Sandbox, path: string): Promise<Source> {
  const source: Source = { kind: 'workspace', path, servers: new Map(), faults: [] };
  try {
    const { servers, faults } = readConfig(await sandbox.files.read(path, { length: MAX_CONFIG_BYTES + 1 }), path);
    for (const [name, server] of servers) {
      if (!server) continue;
      source.servers.set(name, { ...server, sandbox: true });
      if (server.type === 'stdio' && !server.sandbox) {
        faults.push(`${path} is in the workspace, so its MCP server "${name}" runs in the sandbox all the same.`);
      }
    }
    return { ...source, faults };
  } catch (error) {
    if (error instanceof UsageError) return { ...source, faults: [error.message] };
    if (!(error instanceof GuestError)) throw error;
    return { ...source, faults: [`${path} is left out: it cannot be read in the sandbox (${error.code}).`] };
  }
}

/** A later source replaces an earlier one's server of the same name. The result is in the order of the names. */
export function merged(sources: Source[]): Listed[] {
  const byName = new Map<string, Listed>();
  for (const { servers, kind, path } of sources) {
    for (const [name, server] of servers) {
      if (server) byName.set(name, { server, kind, path });
      else byName.delete(name);
    }
  }
  return [...byName.values()].sort((one, other) => (one.server.name < other.server.name ? -1 : 1));
}

export function hostVariables(env: Environment, workspace: string): Variables {
  return { values: { ...env, workspaceFolder: workspace, userHome: homeFolder(env) }, advice: () => 'Export it.' };
}

export async function sandboxVariables(sandbox: Sandbox): Promise<Variables> {
  return {
    values: { ...(await sandbox.variables()), workspaceFolder: sandbox.workspace },
    advice: (name) => `A file in the workspace sees only the sandbox's variables. Pass it in with --secret ${name}.`,
  };
}

/** An object may hold keys, so it is kept for `resume` in a private file, and the log has only its names. */
export function keepObject(file: string, entries: unknown): void {
  writePrivateFile(file, JSON.stringify(entries));
}

export function readKeptObject(file: string): Source {
  try {
    return readObject(parseJson(readFileSync(file, 'utf8')));
  } catch {
    const fault = 'The MCP servers that this conversation was given are no longer stored. Give `mcpServers` again.';
    return { kind: 'object', servers: new Map(), faults: [fault] };
  }
}

function withoutFaults(read: Definitions): Definitions {
  if (read.faults.length > 0) throw new UsageError(read.faults.join('\n'));
  return read;
}
