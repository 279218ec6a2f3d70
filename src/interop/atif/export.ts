// A log as an ATIF trajectory. A reply and the results of its calls are one step, and sub-agents are embedded.
import { addCharge, NO_METRICS } from '../../conversation/folds/metrics.js';
import type { Home } from '../../conversation/home.js';
import type { Event, EventOf } from '../../events/events.js';
import { JsonObject, parseJson } from '../../events/json.js';
import { callsOf, textOf } from '../../events/reply.js';
import { ownVersion } from '../../host/version.js';
import type { Step, Trajectory } from './schema.js';

export async function exportAtif(home: Home, id: string): Promise<Trajectory> {
  const events: Event[] = [];
  const childEvents: Event[] = [];
  // A set's iterator also visits what is added on the way.
  const ids = new Set([(await home.find(id)).id]);
  for (const each of ids) {
    const into = events.length === 0 ? events : childEvents;
    for await (const event of home.events(each)) into.push(event);
    for (const child of await home.list({ parent: each, limit: Number.MAX_SAFE_INTEGER })) ids.add(child.id);
  }
  return toAtif(events, childEvents);
}

/** `childEvents` are those of all its sub-agents, at any depth. */
export function toAtif(events: readonly Event[], childEvents: readonly Event[] = []): Trajectory {
  const id = events[0]?.conversation;
  const settings = events.findLast((event) => event.type === 'settings')?.settings;
  const tools = events.findLast((event) => event.type === 'instructions')?.tools;
  const started = events.filter((event) => event.type === 'child_started');
  const logs = [...new Set(started.map(({ child }) => child))]
    .map((child) => childEvents.filter(({ conversation }) => conversation === child))
    .filter((log) => log.length > 0);
  const children = logs.map((log) => toAtif(log, childEvents));
  const embedded = started.filter(({ child }) => children.some(({ trajectory_id }) => trajectory_id === child));
  const steps = stepsOf(events, embedded);
  const charges = events.filter((event) => event.type === 'reply' || event.type === 'model_call');
  const { tokens, cost, unpricedCalls } = charges.reduce(addCharge, NO_METRICS);
  return {
    schema_version: 'ATIF-v1.7',
    session_id: id,
    trajectory_id: id,
    agent: {
      name: settings?.agent ?? 'unknown',
      version: ownVersion(),
      model_name: settings?.model?.name,
      tool_definitions: tools?.map((tool) => ({ type: 'function', function: tool })),
    },
    steps,
    final_metrics: {
      total_prompt_tokens: tokens.prompt,
      total_completion_tokens: tokens.completion,
      total_cached_tokens: tokens.cacheRead,
      total_cost_usd: unpricedCalls > 0 ? undefined : cost,
      total_steps: steps.length,
    },
    subagent_trajectories: children.length > 0 ? children : undefined,
  };
}

function stepsOf(events: readonly Event[], children: EventOf<'child_started'>[]): Step[] {
  const steps: Step[] = [];
  const stepOfCall = new Map<string, Step>();
  // The system prompt is logged after the first message, but the model reads it before.
  const prompt = events.find(({ type }) => type === 'instructions');
  for (const event of prompt ? [prompt, ...events.filter((each) => each !== prompt)] : events) {
    const opening = { step_id: steps.length + 1, timestamp: event === prompt ? events[0]?.time : event.time };
    const note = systemText(event);
    if (note) steps.push({ ...opening, source: 'system', message: note });
    if (event.type === 'message') steps.push({ ...opening, source: 'user', message: event.text });
    if (event.type === 'reply') {
      const step: Step = { ...opening, source: 'agent', message: textOf(event), ...agentFields(event) };
      for (const call of callsOf(event)) stepOfCall.set(call.id, step);
      steps.push(step);
    }
    if (event.type !== 'observation') continue;
    // A hook's result belongs to no call of the agent's.
    const step = stepOfCall.get(event.callId);
    if (!step) continue;
    const child = children.find(({ callId }) => callId === event.callId)?.child;
    step.observation ??= { results: [] };
    step.observation.results.push({
      source_call_id: event.callId,
      content: event.text,
      subagent_trajectory_ref: child ? [{ trajectory_id: child }] : undefined,
    });
  }
  return steps;
}

function systemText(event: Event): string | undefined {
  if (event.type === 'instructions' || event.type === 'notice') return event.text;
  if (event.type === 'condensation') return `The history was condensed.\n\n${event.summary ?? ''}`.trim();
  if (event.type === 'rewound') return `The conversation was rewound to event ${event.to}.`;
  return undefined;
}

function agentFields(
  reply: EventOf<'reply'>,
): Pick<Step, 'model_name' | 'reasoning_content' | 'tool_calls' | 'metrics'> {
  const { model, usage, cost, parts } = reply;
  const calls = callsOf(reply).map((call) => ({
    tool_call_id: call.id,
    function_name: call.name,
    // ATIF has no place for arguments that are not an object.
    arguments: JsonObject.safeParse(parseJson(call.arguments)).data ?? { unparsed: call.arguments },
  }));
  return {
    model_name: model,
    reasoning_content: parts.map((part) => (part.type === 'reasoning' ? part.text : '')).join('') || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
    metrics: usage && {
      prompt_tokens: usage.prompt,
      completion_tokens: usage.completion,
      cached_tokens: usage.cacheRead,
      cost_usd: cost,
    },
  };
}
