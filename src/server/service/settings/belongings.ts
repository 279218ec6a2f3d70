// What a protocol's client brings for one conversation alone: keys, secrets and an agent of its own making. The log may
// hold none of it, so it is kept in an encrypted record, which is deleted with the conversation.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { CodeActAgent } from '../../../agent/code-act.js';
import type { ConversationOptions } from '../../../conversation/settings.js';
import type { ModelSettings } from '../../../events/settings.js';
import { type Environment, privateFolderOf } from '../../../host/folders.js';
import { parseModelName } from '../../../model/providers.js';
import { defaultTools } from '../../../tools/default-tools.js';
import type { Sealed } from '../../team/sealed.js';
import { readState } from '../state-file.js';

/** The name in the settings, by which the command line knows that it cannot resume one. */
export const BROUGHT_AGENT = 'client-codeact';

/** With no field that could make it run on the host. */
export const McpServer = z.object({
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
  timeout: z.number().optional(),
});

const Belongings = z.object({
  keys: z.array(z.object({ model: z.string(), baseUrl: z.string().optional(), key: z.string() })),
  timeoutSeconds: z.number().optional(),
  secrets: z.record(z.string(), z.string()),
  /** Names of built-in tools. */
  tools: z.array(z.string()),
  instructions: z.string(),
  mcpServers: z.record(z.string(), McpServer),
  subagents: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      instructions: z.string(),
      tools: z.array(z.string()),
      limits: z.object({ iterations: z.number().optional(), budget: z.number().optional() }),
      confirm: z.enum(['risky', 'always']).optional(),
    }),
  ),
});
export type Belongings = z.infer<typeof Belongings>;

class BroughtAgent extends CodeActAgent {
  override readonly name = BROUGHT_AGENT;
}

export class BelongingsStore {
  readonly #sealed: Sealed;

  constructor(sealed: Sealed) {
    this.#sealed = sealed;
  }

  of(id: string): Promise<Belongings | undefined> {
    return this.#sealed.get(`belongings/${id}`, Belongings);
  }

  async keep(id: string, belongings: Belongings | undefined): Promise<void> {
    if (belongings) await this.#sealed.put(`belongings/${id}`, belongings);
  }

  /** Earlier releases kept them in each conversation's private folder, in the clear. */
  async importFiles(env: Environment): Promise<void> {
    const folder = dirname(privateFolderOf('any', env));
    for (const id of existsSync(folder) ? readdirSync(folder) : []) {
      const file = join(folder, id, 'belongings.json');
      if (!existsSync(file)) continue;
      await this.keep(id, readState(file, Belongings));
      rmSync(file, { force: true });
    }
  }
}

/** A key goes only to the provider and the address that it came with. */
export function keyAmong(belongings: Belongings | undefined, { name, baseUrl }: ModelSettings): string | undefined {
  const isProviderOf = (model: string) => parseModelName(model).provider === parseModelName(name).provider;
  const bare = (url = '') => url.replace(/\/+$/, '');
  const keys = belongings?.keys.filter((each) => isProviderOf(each.model) && bare(each.baseUrl) === bare(baseUrl));
  return (keys?.find(({ model }) => model === name) ?? keys?.[0])?.key;
}

export function withBelongings(options: ConversationOptions, belongings: Belongings | undefined): ConversationOptions {
  if (!belongings) return options;
  const { agent } = options;
  const { instructions, subagents } = belongings;
  const tools = defaultTools().filter(({ name }) => belongings.tools.includes(name));
  // From the sandbox, so that a URL passes the network policy.
  const servers = Object.entries(belongings.mcpServers).map(([name, server]) => [name, { ...server, sandbox: true }]);
  return {
    ...options,
    agent: agent instanceof CodeActAgent ? new BroughtAgent({ model: agent.model, tools, instructions }) : agent,
    secrets: { ...options.secrets, ...belongings.secrets },
    mcpServers: servers.length > 0 ? { ...options.mcpServers, ...Object.fromEntries(servers) } : options.mcpServers,
    subagents,
  };
}
