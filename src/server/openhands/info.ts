// Where a conversation stands, in OpenHands' words.
import type { Detail } from '../../api/conversations.js';
import { addCharge, NO_METRICS } from '../../conversation/folds/metrics.js';
import type { JsonObject } from '../../events/json.js';
import type { Usage } from '../../events/reply.js';
import type { Card } from './cards.js';
import { policyOf } from './requests.js';
import { type Charge, eventId, type Translation } from './translation.js';

export type Info = ReturnType<typeof infoOf>;

const STATUSES = {
  idle: 'idle',
  queued: 'running',
  running: 'running',
  finished: 'finished',
  blocked: 'finished',
  unverified: 'error',
  limit: 'error',
  failed: 'error',
  stuck: 'stuck',
  waiting: 'waiting_for_confirmation',
  paused: 'paused',
  interrupted: 'paused',
} as const satisfies Record<Detail['status'], string>;

export function infoOf(card: Card, detail: Detail, translation: Translation) {
  const { settings } = detail;
  return {
    id: card.id,
    agent: card.agent,
    workspace: { kind: 'LocalWorkspace', working_dir: card.workingDir },
    // The log is in a database, and the clients throw on null.
    persistence_dir: `glovebox:${card.ours}`,
    execution_status: statusOf(detail, translation),
    confirmation_policy: card.policy ?? (settings ? policyOf(settings.confirmation) : { kind: 'NeverConfirm' }),
    security_analyzer: card.analyzer ?? null,
    stats: statsOf(card, translation.charges),
    max_iterations: settings?.limits.iterations ?? Number.MAX_SAFE_INTEGER,
    stuck_detection: settings?.stuckDetection ?? true,
    hook_config: null,
    tool_module_qualnames: card.modules,
    title: card.title ?? (detail.title || null),
    tags: card.tags,
    created_at: detail.created,
    updated_at: detail.updated,
  };
}

function statusOf({ status, request }: Detail, { hasNewMessage }: Translation): (typeof STATUSES)[Detail['status']] {
  const theirs = STATUSES[status];
  if (status === 'waiting' && !request) return 'idle';
  return hasNewMessage && (theirs === 'finished' || theirs === 'stuck') ? 'idle' : theirs;
}

/** With `isBrief`, only the totals, which stay small however long the run. */
export function statsOf({ usageIds }: Card, charges: readonly Charge[], isBrief = false): JsonObject {
  const byUse = new Map<string, Charge[]>();
  for (const charge of charges) {
    const purpose = charge.type === 'reply' ? 'agent' : charge.purpose;
    const use = usageIds[purpose] ?? purpose;
    const earlier = byUse.get(use) ?? [];
    earlier.push(charge);
    byUse.set(use, earlier);
  }
  const entries = Array.from(byUse, ([use, each]) => [use, metricsOf(each, isBrief)]);
  return { usage_to_metrics: Object.fromEntries(entries) };
}

function metricsOf(charges: readonly Charge[], isBrief: boolean): JsonObject {
  const { cost, tokens } = charges.reduce(addCharge, NO_METRICS);
  const model = charges.at(-1)?.model ?? 'default';
  const listed = isBrief ? [] : charges;
  return {
    model_name: model,
    accumulated_cost: cost,
    accumulated_token_usage: tokensOf(model, tokens, charges.at(-1)),
    costs: listed.flatMap((each) =>
      each.cost === undefined
        ? []
        : [{ model: each.model ?? model, cost: each.cost, timestamp: Date.parse(each.time) / 1000 }],
    ),
    response_latencies: [],
    token_usages: listed.flatMap((each) => (each.usage ? [tokensOf(each.model ?? model, each.usage, each)] : [])),
  };
}

function tokensOf(model: string, usage: Usage, last: Charge | undefined): JsonObject {
  return {
    model,
    prompt_tokens: usage.prompt,
    completion_tokens: usage.completion,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    reasoning_tokens: usage.reasoning,
    per_turn_token: last?.usage ? last.usage.prompt + last.usage.completion : 0,
    response_id: last ? eventId(last) : '',
  };
}
