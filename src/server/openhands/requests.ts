// The bodies of OpenHands' requests about a conversation, and what they mean here.
import * as z from 'zod';
import * as Api from '../../api/conversations.js';
import type { Flags } from '../../api/setup.js';
import type { ConfirmationPolicy } from '../../events/confirmation.js';
import { isJsonObject, type JsonObject } from '../../events/json.js';
import { shorten } from '../../host/text.js';
import { refuseMask } from '../service/settings/vault.js';
import { Agent, Definition } from './agent.js';
import { Path, parse, refuseIfSet, unsupported } from './refusals.js';

export const Uuid = z.string().regex(/^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i, 'It must be a UUID');

const Part = z.object({ text: z.string().optional(), image_urls: z.array(z.string()).default([]) });

export const Message = z.object({
  role: z.literal('user').optional(),
  content: z.union([z.array(Part), z.string().transform((text) => [{ text, image_urls: [] }])]),
  run: z.boolean().default(false),
});
export type Message = z.infer<typeof Message>;

/** TypeScript's own classes have `type` in place of `kind`. */
const KINDS = new Map([
  ['never', 'NeverConfirm'],
  ['always', 'AlwaysConfirm'],
  ['risk_based', 'ConfirmRisky'],
]);

export const Policy = z.preprocess(
  (given) => (isJsonObject(given) ? { kind: KINDS.get(String(given.type)), ...given } : given),
  z.discriminatedUnion(
    'kind',
    [
      z.object({ kind: z.enum(['NeverConfirm', 'AlwaysConfirm']) }),
      z.object({
        kind: z.literal('ConfirmRisky'),
        threshold: z
          .string()
          .toUpperCase()
          .pipe(z.enum(['LOW', 'MEDIUM', 'HIGH']))
          .default('HIGH'),
        confirm_unknown: z.boolean().default(true),
      }),
    ],
    'Glovebox supports only NeverConfirm, AlwaysConfirm and ConfirmRisky',
  ),
);
export type Policy = z.infer<typeof Policy>;

/** The ids of the patterns that its analyzer comes with, for which ours stand in. */
const STOCK_PATTERNS = [
  ...['rm_rf', 'sudo_rm', 'mkfs', 'dd_raw_disk'].map((name) => `exec.destruct.${name}`),
  ...['eval_call', 'exec_call', 'os_system', 'subprocess'].map((name) => `exec.code.${name}`),
  ...['curl_pipe_exec', 'wget_pipe_exec', 'curl', 'wget'].map((name) => `exec.net.${name}`),
  ...['override', 'mode_switch', 'identity'].map((name) => `inject.${name}`),
];

export const Analyzer = z.looseObject({ kind: z.string() });
export const Tags = z.record(z.string().max(200), z.string().max(1000));
export const Secrets = z.record(z.string(), z.union([z.string(), z.looseObject({ value: z.string().optional() })]));

const Start = z.object({
  agent: Agent,
  workspace: z.object({ working_dir: Path }),
  conversation_id: Uuid.optional(),
  initial_message: Message.optional(),
  max_iterations: z.number().default(500),
  max_budget_per_run: z.number().optional(),
  stuck_detection: z.boolean().default(true),
  confirmation_policy: Policy.optional(),
  security_analyzer: Analyzer.optional(),
  secrets: Secrets.default({}),
  agent_definitions: z.array(Definition).default([]),
  tool_module_qualnames: z.record(z.string(), z.string()).default({}),
  tags: Tags.default({}),
});
export type Start = z.infer<typeof Start>;

export function parseStart(given: unknown): Start {
  const body = parse(z.looseObject({ agent: z.looseObject({ kind: z.string().default('Agent') }).optional() }), given);
  refuseIfSet(body, '', {
    hook_config: 'Put the hooks in the workspace, in .openhands/hooks.json.',
    plugins: 'Put their skills in the workspace, in .agents/skills.',
    client_tools: 'Offer them over MCP.',
    agent_profile_id: 'Send `agent`.',
    ...(!body.agent && { agent_settings: 'Send `agent`.' }),
  });
  refuseIfSet(body, '', ['worktree', 'container', 'parent_conversation_id', 'agent_launch_additions']);
  refuseIfSet(body, '', ['stuck_detection_thresholds', 'secrets_encrypted', 'title_llm_profile']);
  if (body.agent && body.agent.kind !== 'Agent') {
    throw unsupported(`the agent ${shorten(body.agent.kind, 60)} over this protocol`, 'Use Agent.');
  }
  return parse(Start, body);
}

export function messageFrom({ content }: Message, suffix: string | undefined): Api.Message {
  const images = content
    .flatMap((part) => part.image_urls)
    .map((url) => {
      const [head] = /^data:[^,]{0,100};base64,/.exec(url) ?? [];
      if (!head) throw unsupported('an image by its address', 'Send it as a data: URL in base64.');
      return url.slice(head.length);
    });
  const text = content.flatMap((part) => part.text ?? []).join('\n') || (images.length > 0 ? 'See the image.' : '');
  return parse(Api.Message, { text: text && suffix ? `${text}\n\n${suffix}` : text, images }, 'content');
}

export function secretsFrom(given: z.infer<typeof Secrets>): Record<string, string> {
  const entries = Object.entries(given).map(([name, source]) => {
    const value = typeof source === 'string' ? source : source.value;
    if (value === undefined) throw unsupported('a secret that is looked up, or has no value', 'Send the value itself.');
    refuseMask(value);
    return [name, value];
  });
  return Object.fromEntries(entries);
}

/** With no analyzer, OpenHands takes every risk as unknown. Our patterns must not make that policy ask less. */
export function policyFlags(policy: Policy | undefined, analyzer: JsonObject | undefined): Flags {
  if (!policy) return {};
  if (policy.kind !== 'ConfirmRisky') return { confirm: policy.kind === 'AlwaysConfirm' ? 'always' : 'never' };
  if (!analyzer && policy.confirm_unknown) return { confirm: 'always' };
  return {
    confirm: 'risky',
    'confirm-threshold': policy.threshold.toLowerCase(),
    'confirm-unknown': policy.confirm_unknown,
  };
}

export function policyOf({ mode, threshold, askWhenUnknown }: ConfirmationPolicy): JsonObject {
  if (mode !== 'risky') return { kind: mode === 'always' ? 'AlwaysConfirm' : 'NeverConfirm' };
  return { kind: 'ConfirmRisky', threshold: threshold.toUpperCase(), confirm_unknown: askWhenUnknown };
}

/** Whether it wants a model's rating besides our patterns. Throws for an analyzer that we have nothing like. */
export function asksModel(analyzer: JsonObject | undefined): boolean {
  if (!analyzer) return false;
  const { kind, analyzers } = parse(Analyzer.extend({ analyzers: z.array(Analyzer).default([]) }), analyzer);
  if (kind === 'EnsembleSecurityAnalyzer') return analyzers.map(asksModel).includes(true);
  if (kind === 'LLMSecurityAnalyzer') return true;
  const patterns = Object.entries(analyzer).flatMap(([name, list]) => (name.endsWith('_patterns') ? list : []));
  if (!patterns.every((pattern) => Array.isArray(pattern) && STOCK_PATTERNS.includes(pattern[2]))) {
    throw unsupported("an analyzer's own patterns", "Use the server's --ask and --deny rules.");
  }
  if (kind === 'PatternSecurityAnalyzer' || kind === 'PolicyRailSecurityAnalyzer') return false;
  throw unsupported(`the analyzer ${shorten(kind, 60)}`, 'Use the LLM, Pattern, PolicyRail or Ensemble analyzer.');
}
