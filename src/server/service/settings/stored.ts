// Secrets, MCP servers and skills: what is checked when one is stored, and how a conversation gets it.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseSkill } from '../../../agent/skills/skill.js';
import type { McpServer, Skill, Stored } from '../../../api/setup.js';
import { UsageError } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import { writePrivateFile } from '../../../host/whole-files.js';
import { addressOf } from '../../../mcp/address.js';
import { readObject } from '../../../mcp/sources.js';
import { SOUNDS_SECRET } from '../../../mcp/variables.js';
import { Secrets } from '../../../safety/secrets.js';
import { readText } from '../state-file.js';
import { refuseMask, type Vault } from './vault.js';

const REFERENCE = /\$\{(\w+)\}/g;

/** Without a value, each of these removes it. */
export function storeSecret(vault: Vault, name: string, value?: string): Promise<Stored> {
  if (value === undefined) {
    const user = Object.entries(vault.contents.mcpServers).find(([, server]) => secretsOf(server).includes(name));
    if (user) throw new UsageError(`The MCP server "${user[0]}" uses this secret. Change or remove that first.`);
    return vault.put('secrets', name);
  }
  refuseMask(value);
  return vault.put('secrets', name, new Secrets({ [name]: value }).variables[name]);
}

export function storeMcpServer(vault: Vault, name: string, server?: McpServer): Promise<Stored> {
  if (!server) return vault.put('mcpServers', name);
  readObject({ ...vault.contents.mcpServers, [checkName(name)]: server });
  const query = 'url' in server ? [...addressOf(server.url).searchParams] : [];
  // What is stored here can be read back.
  const [bare] = [...query, ...Object.entries(tableOf(server))].find(isBareSecret) ?? [];
  if (bare)
    throw new UsageError(`Store the value of ${shorten(bare, 40)} as a secret, and write \${NAME} in its place.`);
  const unknown = secretsOf(server).find((secret) => !Object.hasOwn(vault.secrets, secret));
  if (unknown) throw new UsageError(`The secret ${shorten(unknown, 64)} is not stored. Add it first.`);
  return vault.put('mcpServers', name, server);
}

/** With the stored secrets filled in, and never a variable of the server's. */
export function mcpServersIn({ contents, secrets, common }: Vault): Record<string, McpServer> {
  const own = Object.entries(contents.mcpServers).map(([name, server]) => {
    // A member's URL is reached from the sandbox, so that it passes the network policy.
    return [name, { ...filled(server, secrets), ...(common && { sandbox: true }) }];
  });
  if (!common) return Object.fromEntries(own);
  const installed = common.secrets;
  // A command runs in the member's sandbox, where they can read its secrets. A URL's stay on the host.
  const isTheirs = (server: McpServer) =>
    'url' in server || secretsOf(server).every((name) => secrets[name] === installed[name]);
  const offered = Object.entries(common.contents.mcpServers).filter(([, server]) => isTheirs(server));
  return Object.fromEntries([...offered.map(([name, server]) => [name, filled(server, installed)]), ...own]);
}

function filled(server: McpServer, secrets: Record<string, string>): McpServer {
  const fill = (text: string) => text.replace(REFERENCE, (_, name: string) => secrets[name] ?? '');
  const table = Object.fromEntries(Object.entries(tableOf(server)).map(([key, value]) => [key, fill(value)]));
  return 'url' in server ? { url: fill(server.url), headers: table } : { ...server, env: table };
}

export async function storeSkill(vault: Vault, name: string, skill?: Skill): Promise<Stored> {
  const file = { path: name, defaultName: name, format: 'skill' } as const;
  if (skill) parseSkill({ ...file, defaultName: checkName(name) }, Buffer.from(skill.text), () => {});
  const stored = await vault.put('skills', name, skill);
  shelveSkills(vault);
  return stored;
}

/** Makes the folder from which runs read the stored skills. */
export function shelveSkills({ skills, skillsFolder }: Vault): void {
  for (const name of existsSync(skillsFolder) ? readdirSync(skillsFolder) : []) {
    if (!Object.hasOwn(skills, name)) rmSync(join(skillsFolder, name), { recursive: true, force: true });
  }
  for (const [name, { text }] of Object.entries(skills)) {
    const file = join(skillsFolder, checkName(name), 'SKILL.md');
    if (readText(file) !== text) writePrivateFile(file, text);
  }
}

function tableOf(server: McpServer): Record<string, string> {
  return ('url' in server ? server.headers : server.env) ?? {};
}

function secretsOf(server: McpServer): string[] {
  const texts = [...Object.values(tableOf(server)), 'url' in server ? server.url : ''];
  return texts.flatMap((text) => Array.from(text.matchAll(REFERENCE), ([, name = '']) => name));
}

function isBareSecret([name, value]: [string, string]): boolean {
  return SOUNDS_SECRET.test(name) && value.length >= 8 && !value.includes('${');
}

function checkName(name: string): string {
  if (/^[A-Za-z\d][\w-]{0,63}$/.test(name)) return name;
  throw new UsageError('A name has up to 64 letters, digits, - and _, and starts with a letter or a digit.');
}
