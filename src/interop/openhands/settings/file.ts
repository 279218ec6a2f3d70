// Reads one of OpenHands' settings files: the CLI's `agent_settings.json`, the web app's `settings.json`, or V0's
// `config.toml`. No message here quotes a value, since any of them may be a key.
import { isJsonObject, type JsonObject, scalarText } from '../../../events/json.js';
import { readLooseJson } from '../../../events/loose-json.js';
import { UsageError } from '../../../host/errors.js';
import { withoutFence } from '../../../host/text.js';
import type { McpServer } from '../../../mcp/definition.js';
import { isUnchosen } from './defaults.js';
import { type Field, type Translation, translate } from './fields.js';

/** The names in these get the section's as a prefix. */
const SECTIONS = ['llm', 'sandbox', 'condenser', 'agent'];
/** The names in these stand by themselves. */
const WRAPPERS = ['core', 'security', 'agent_settings', 'conversation_settings'];
const STOCK_TOOL = /^(terminal|execute_?bash|bash|file_?editor|str_replace_editor|task|delegate|browser)/i;
/** What OpenHands saves in place of a key, masked or encrypted. */
const HIDDEN_KEY = /^(\*+|gAAAAA.*)$/;

export interface FileSettings extends Translation {
  key?: string;
  mcpServers?: Record<string, McpServer>;
}

type Settings = Map<string, { value: unknown; written: string }>;

export async function readSettings(path: string, text: string): Promise<FileSettings> {
  const settings: Settings = new Map();
  flatten(await parse(path, text), settings);
  const take = (name: string) => {
    const value = settings.get(name)?.value;
    settings.delete(name);
    return value;
  };

  const key = take('llm_api_key');
  const mcp = take('mcp_config') ?? take('mcp');
  const tools = settings.get('tools')?.value;
  if (Array.isArray(tools) && tools.every((tool) => STOCK_TOOL.test(scalarText(tool?.name)))) take('tools');
  const summariser = take('condenser_llm');
  if (isJsonObject(summariser) && summariser.model !== settings.get('llm_model')?.value) {
    settings.set('condenser_model', { value: summariser.model, written: 'condenser.llm.model' });
  }
  // With an analyzer, OpenHands asks only about what that finds risky.
  const confirmation = settings.get('confirmation_mode');
  if (confirmation?.value === true && (settings.get('security_analyzer')?.value || 'none') !== 'none') {
    confirmation.value = 'risky';
  }

  const chosen = [...settings].filter(([name, { value }]) => !isUnchosen(name, value));
  const read: FileSettings = translate(
    chosen.map(([name, { value, written }]): Field => ({ name, written, text: textOf(value) })),
  );
  if (typeof key === 'string' && HIDDEN_KEY.test(key))
    read.unhonoured.push('its key, which is masked or encrypted (set LLM_API_KEY)');
  else if (typeof key === 'string') read.key = key.trim() || undefined;
  if (!isUnchosen('mcp', mcp)) read.mcpServers = (await import('./servers.js')).serversIn(mcp, path);
  return read;
}

function textOf(value: unknown): string {
  return [value]
    .flat()
    .map((item) => (typeof item === 'object' ? '{…}' : scalarText(item)))
    .join();
}

function flatten(table: JsonObject, settings: Settings, prefix = '', route = ''): void {
  for (const [key, value] of Object.entries(table)) {
    const name = prefix + key.trim().toLowerCase();
    const written = route + key;
    if (isJsonObject(value) && WRAPPERS.includes(name)) flatten(value, settings, '', `${written}.`);
    else if (isJsonObject(value) && SECTIONS.includes(name)) flatten(value, settings, `${name}_`, `${written}.`);
    else if (value !== null) settings.set(name, { value, written });
  }
}

async function parse(path: string, text: string): Promise<JsonObject> {
  if (text.trim() === '') return {};
  if (/\.toml$/i.test(path)) return (await import('./toml.js')).readToml(path, text);
  const read = readLooseJson(withoutFence(text));
  if ('value' in read && isJsonObject(read.value)) return read.value;
  throw new UsageError(
    `${path} ${'fault' in read ? read.fault : 'is not a JSON object. Write {"name": value} in it.'}`,
  );
}
