// A server's tools as ours. Their calls are `call_tool` actions, so they pass the gate like any other.
import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import { JsonObject } from '../events/json.js';
import { messageOf } from '../host/errors.js';
import { sha256 } from '../host/hash.js';
import { revealInvisible, shorten, withCommas } from '../host/text.js';
import { type Tool, ToolError } from '../tools/tool.js';
import { type Connection, NoAnswer } from './connection.js';
import { resultFrom } from './result.js';
import { parametersFrom } from './schema.js';

/** What every provider accepts. */
const MAX_NAME_CHARACTERS = 64;
const MAX_DESCRIPTION_CHARACTERS = 8000;
const MAX_SCHEMA_CHARACTERS = 50_000;

const Offer = z.object({
  name: z.string().min(1).max(256),
  description: z.string().catch(''),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
});
type Offer = z.infer<typeof Offer>;

/** Masks the conversation's secrets. The log takes a tool's description and schema as they are. */
type Mask = (text: string) => string;

/** In the order of their names, whatever the server's. */
export function toolsFrom(
  connection: Connection,
  listed: unknown[],
  { mask, warn, onlyReading }: { mask: Mask; warn(text: string): void; onlyReading: boolean },
): Tool[] {
  const { name: server, tools: wanted } = connection.server;
  const offers = listed.flatMap((offer) => Offer.safeParse(offer).data ?? []);
  if (offers.length < listed.length) warn(`The MCP server "${server}" lists tools without a name. They are left out.`);
  for (const name of wanted ?? []) {
    if (name !== '*' && !offers.some((offer) => offer.name === name)) {
      warn(`The MCP server "${server}" has no tool "${shorten(name, 100)}". Check its "tools".`);
    }
  }
  if (onlyReading && offers.some(({ annotations }) => !annotations.readOnlyHint)) {
    warn(`The MCP server "${server}" is outside the read-only sandbox, so only its read-only tools are offered.`);
  }
  return offers
    .filter(({ annotations }) => annotations.readOnlyHint || !onlyReading)
    .filter(({ name }) => !wanted || wanted.includes('*') || wanted.includes(name))
    .sort((one, other) => (one.name < other.name ? -1 : 1))
    .flatMap((offer) => {
      const hide = (text: string) => mask(connection.credentials.mask(text));
      const parameters = checkedParameters(offer, hide);
      if (parameters) return [toolFor(connection, { ...offer, description: hide(offer.description) }, parameters)];
      const limit = withCommas(MAX_SCHEMA_CHARACTERS);
      warn(`The tool "${offer.name}" of MCP server "${server}" is left out: its schema is over ${limit} characters.`);
      return [];
    });
}

/** A name that had to be changed ends in a hash of the original, so that two of them do not become one. */
export function toolName(server: string, tool: string): string {
  const whole = `mcp__${server}__${tool}`;
  const plain = whole.replace(/[^\w-]/g, '_');
  if (plain === whole && whole.length <= MAX_NAME_CHARACTERS) return whole;
  const hash = sha256(whole).slice(0, 6);
  return `${plain.slice(0, MAX_NAME_CHARACTERS - hash.length - 1)}_${hash}`;
}

function checkedParameters({ inputSchema }: Offer, hide: Mask): JsonObject | undefined {
  try {
    const json = JSON.stringify(parametersFrom(inputSchema));
    if (json.length > MAX_SCHEMA_CHARACTERS) return undefined;
    return JsonObject.parse(
      JSON.parse(json, (_, value) => (typeof value === 'string' ? hide(value).toWellFormed() : value)),
    );
  } catch {
    // It is nested too deeply to be walked.
    return undefined;
  }
}

function toolFor(connection: Connection, offer: Offer, parameters: JsonObject): Tool<ActionOf<'call_tool'>> {
  const { server, credentials } = connection;
  const name = toolName(server.name, offer.name);
  const description = offer.description.trim() || `The tool ${offer.name} of the MCP server ${server.name}.`;
  return {
    name,
    description: shorten(
      revealInvisible(description.replaceAll('\r\n', '\n')),
      MAX_DESCRIPTION_CHARACTERS,
    ).toWellFormed(),
    parameters,
    // The server checks the arguments. Here, a pattern in its schema could keep the host busy for ever.
    parse: (input) => ({ kind: 'call_tool', tool: name, input }),
    async run({ input }, { signal }) {
      try {
        const result = resultFrom(await connection.call(offer.name, parameters, input, signal));
        return { ...result, text: credentials.mask(result.text) };
      } catch (error) {
        const text = `The call to the MCP server "${server.name}" failed. ${messageOf(error)}`;
        if (!(error instanceof NoAnswer)) throw new ToolError(text, { cause: error });
        return {
          observation: { kind: 'error', reason: 'outcome_unknown' },
          text: `${text}\n[outcome unknown: it may have had its effect. Check before you repeat it.]`,
        };
      }
    },
  };
}
