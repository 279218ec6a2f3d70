// What a conversation was told to use, so that `resume` can use it again. No key is ever among it.
import * as z from 'zod';
import { ConfirmationPolicy } from './confirmation.js';

/** `null` lifts a limit. Each counts from the start of one run. */
export const Limits = z.object({
  /** Replies of the agent. */
  iterations: z.number().nullable(),
  /** US dollars. */
  budget: z.number().nullable(),
  seconds: z.number().nullable(),
});
export type Limits = z.infer<typeof Limits>;

export const ReasoningEffort = z.enum(['none', 'minimal', 'low', 'medium', 'high', 'max']);
export type ReasoningEffort = z.infer<typeof ReasoningEffort>;

const OneModel = z.object({
  name: z.string(),
  baseUrl: z.string().optional(),
  contextWindow: z.number().optional(),
  maxOutputTokens: z.number().optional(),
  reasoningEffort: ReasoningEffort.optional(),
  temperature: z.number().optional(),
  retries: z.number().optional(),
  timeoutSeconds: z.number().optional(),
  toolCalls: z.enum(['native', 'prompted']).optional(),
});

export const ModelSettings = OneModel.extend({ fallback: OneModel.optional() });
export type ModelSettings = z.infer<typeof ModelSettings>;

export const NetworkPolicy = z.object({
  /** `public` refuses the host itself and private addresses. `allowlist` and `none` refuse everything. */
  mode: z.enum(['public', 'allowlist', 'none']),
  /** `HOST` or `HOST:PORT`. Allowed in `public` and `allowlist` mode, whatever their address. */
  allowHosts: z.array(z.string()),
});
export type NetworkPolicy = z.infer<typeof NetworkPolicy>;

export const Verification = z.object({
  command: z.string(),
  /** A run gives up after this many failures. */
  tries: z.number(),
  /** How long one try may take. */
  seconds: z.number(),
});
export type Verification = z.infer<typeof Verification>;

export const Settings = z.object({
  /** Absolute, with links resolved. */
  workspace: z.string(),
  sandbox: z.string(),
  network: NetworkPolicy,
  limits: Limits,
  agent: z.string(),
  model: ModelSettings.optional(),
  /** `maxSize` is null if only tokens count. `model` is absent if it has none, or uses the agent's. */
  condenser: z.object({
    name: z.string(),
    maxSize: z.number().nullable(),
    keepFirst: z.number(),
    model: ModelSettings.optional(),
  }),
  confirmation: ConfirmationPolicy,
  analyzer: z.object({ name: z.string(), model: ModelSettings.optional() }),
  /** Their names. A value is never stored. */
  secrets: z.array(z.string()),
  verify: Verification.nullable(),
  checkpoints: z.object({ maxBytes: z.number() }).nullable(),
  stuckDetection: z.boolean(),
});
export type Settings = z.infer<typeof Settings>;
