// A conversation's MCP servers. This is all that is loaded of MCP until there is a server.
import { copyFileSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Settings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import type { Pool } from '../../mcp/pool.js';
import type { Source } from '../../mcp/sources.js';
import { matchesWildcard } from '../../safety/paths.js';
import { parseRule } from '../../safety/rule-syntax.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { Tool } from '../../tools/tool.js';
import type { Log } from '../log.js';
import type { Run } from '../run.js';
import type { ConversationOptions } from '../settings.js';

const REPOSITORY_FILE = '.mcp.json';
/** In the conversation's private folder, of which a sandbox sees only some subfolders. */
const KEPT_OBJECT = 'mcp-servers.json';

export class McpServers {
  /** Undefined if nothing was chosen. */
  readonly settings: Settings['mcp'];
  /** Weakest first. A path stands for a file in the workspace, which each run reads anew. */
  #sources: (Source | string)[];
  #hostEnv: Environment;
  #pool: Pool | undefined;
  /** Each turn of a chat is a run, and need not hear the same again. */
  #warned = new Set<string>();

  private constructor(settings: Settings['mcp'], sources: (Source | string)[], hostEnv: Environment) {
    this.settings = settings;
    this.#sources = sources;
    this.#hostEnv = hostEnv;
  }

  /** Reads and checks the user's definitions. It starts nothing. */
  static async open(
    options: ConversationOptions,
    place: { settings: Settings; earlier: Settings | undefined; privateFolder: string; hostEnv: Environment },
  ): Promise<McpServers> {
    const { settings, earlier, privateFolder, hostEnv } = place;
    const earlierFiles = earlier?.mcp?.files.map((file) => (isAbsolute(file) ? file : join(earlier.workspace, file)));
    const { mcpServers, mcpFiles = earlierFiles ?? [], repositoryMcp: repository = earlier?.mcp?.repository } = options;
    if (repository !== undefined && typeof repository !== 'boolean') {
      throw new UsageError('`repositoryMcp` must be true or false.');
    }
    let names = earlier?.mcp?.servers ?? [];
    if (mcpServers === undefined && mcpFiles?.length === 0 && names.length === 0) {
      return new McpServers(repository === undefined ? undefined : { files: [], servers: [], repository }, [], hostEnv);
    }

    const { keepObject, placeFiles, readKeptObject, readObject, readUserFile } = await import('../../mcp/sources.js');
    const files = placeFiles(mcpFiles, settings, earlier);
    const sources = files.map((file) => (isAbsolute(file) ? readUserFile(file) : file));
    const kept = join(privateFolder, KEPT_OBJECT);
    if (mcpServers !== undefined) {
      const given = readObject(mcpServers);
      sources.push(given);
      names = [...given.servers.keys()];
      if (names.length > 0 && options.keepsMcpServers !== false) keepObject(kept, mcpServers);
      else rmSync(kept, { force: true });
    } else if (names.length > 0) sources.push(readKeptObject(kept));
    return new McpServers({ files, servers: names, repository }, sources, hostEnv);
  }

  async tools(run: Run): Promise<Tool[]> {
    const { log, sandbox, signal } = run;
    const wanted = [...(await this.#repositoryFile(run)), ...this.#sources];
    if (wanted.length === 0 && !this.#pool) return [];
    const { merged, readWorkspaceFile } = await import('../../mcp/sources.js');
    const sources = await Promise.all(
      wanted.map((source) => (typeof source === 'string' ? readWorkspaceFile(sandbox, source) : source)),
    );
    const servers = merged(sources);
    if (servers.length > 0) {
      const { Pool } = await import('../../mcp/pool.js');
      this.#pool ??= new Pool({ sandbox, settings: log.settings, hostEnv: this.#hostEnv });
    }
    const { tools = [], warnings = [] } = (await this.#pool?.tools(servers, signal)) ?? {};
    signal.throwIfAborted();
    for (const text of [...sources.flatMap(({ faults }) => faults), ...warnings]) this.#warn(log, text);
    return tools;
  }

  /** A misspelt rule would let through the very calls that it was meant to hold. */
  warnOfIdleRules(log: Log, names: string[]): void {
    const { deny, ask } = log.settings.confirmation.rules;
    for (const text of [...deny, ...ask]) {
      const rule = parseRule(text);
      if (rule.kind !== 'tool' || !/^mcp_/i.test(rule.glob)) continue;
      if (names.some((name) => matchesWildcard(rule.glob, name))) continue;
      this.#warn(
        log,
        `The rule "${text}" matches no tool of this run. Check it against the names, which are mcp__SERVER__TOOL.`,
      );
    }
  }

  async close(): Promise<void> {
    await this.#pool?.keepOnly([]);
  }

  #warn(log: Log, text: string): void {
    if (!this.#warned.has(text)) log.warn(text);
    this.#warned.add(text);
  }

  /** Its commands start unasked, and the agent can write it. So it is not used unasked where that would be a way round. */
  async #repositoryFile({ log, sandbox }: Run): Promise<string[]> {
    const isWanted = this.settings?.repository;
    if (isWanted === false || this.#sources.includes(REPOSITORY_FILE)) return [];
    if (!(await sandbox.files.stat(REPOSITORY_FILE).catch(() => undefined))) return [];
    const why = isWanted ? undefined : reasonToLeave(log.settings, sandbox);
    if (!why) return [REPOSITORY_FILE];
    this.#warn(
      log,
      `The servers of ${REPOSITORY_FILE} are not started, since ${why}. Choose with --repository-mcp on or off.`,
    );
    return [];
  }
}

function reasonToLeave({ confirmation: { mode, rules }, hooks }: Settings, { backend }: Sandbox): string | undefined {
  const isGuarded = mode !== 'never' || rules.ask.length > 0 || rules.deny.length > 0;
  if (isGuarded) return 'its commands would not pass your approvals and rules';
  if (hooks === false) return "the repository's other commands are off";
  return backend.isolated ? undefined : 'there is no sandbox';
}

/** For a fork, from one private folder to the other. */
export function inheritMcpServers(from: string, to: string): void {
  if (!existsSync(join(from, KEPT_OBJECT))) return;
  mkdirSync(to, { recursive: true, mode: 0o700 });
  copyFileSync(join(from, KEPT_OBJECT), join(to, KEPT_OBJECT));
}
