// Servers that speak one protocol still differ in what they accept. Known differences are set in the table of
// providers; the others are learnt from a refusal, and kept.

export type Dialect = Readonly<{
  stream: boolean;
  streamOptions: boolean;
  temperature: boolean;
  /** Without it, the system prompt opens the first user message. */
  systemRole: boolean;
  outputField: 'max_tokens' | 'max_completion_tokens';
  /** `own` sends the field back where this model sent it. `always` also sends it, empty, with every other reply. */
  reasoningContent: 'never' | 'own' | 'always';
  /** Whether signed reasoning goes back at all. */
  signatures: boolean;
  /** Gemini wants a stand-in signature on calls that it did not sign. */
  placeholderSignatures: boolean;
  cacheMarks: boolean;
  /** Mistral takes only ids of nine letters and digits. */
  shortCallIds: boolean;
  /** Mistral wants a word from the assistant between a tool's result and a user's message. */
  userAfterTool: boolean;
}>;

export const USUAL_DIALECT: Dialect = {
  stream: true,
  streamOptions: true,
  temperature: true,
  systemRole: true,
  outputField: 'max_tokens',
  reasoningContent: 'own',
  signatures: true,
  placeholderSignatures: false,
  cacheMarks: false,
  shortCallIds: false,
  userAfterTool: true,
};

export interface Adaptation {
  complaint: RegExp;
  /** Text that the refused request must have held for the change to make a difference. */
  sent?: string;
  change: Partial<Dialect>;
  /** For a change that overrides the user. */
  warning?: string;
}

const ADAPTATIONS: Adaptation[] = [
  {
    complaint: /temperature/i,
    sent: '"temperature":',
    change: { temperature: false },
    warning: 'does not accept the temperature that was set, so it runs at its own default.',
  },
  { complaint: /stream_options|include_usage/, sent: '"stream_options":', change: { streamOptions: false } },
  {
    complaint: /^(?=.*\bstream(ing)?\b).*(unsupported|not support|cannot use|must be verified)/i,
    sent: '"stream":true',
    change: { stream: false },
  },
  {
    complaint: /use .?max_completion_tokens/i,
    sent: '"max_tokens":',
    change: { outputField: 'max_completion_tokens' },
  },
  {
    complaint: /^(?=.*max_completion_tokens).*(unsupported|not supported|unrecognized|unknown|extra)/i,
    sent: '"max_completion_tokens":',
    change: { outputField: 'max_tokens' },
  },
  {
    complaint: /not support .?system|system (role|messages?) .{0,12}not (supported|allowed)|developer instruction/i,
    sent: '"role":"system"',
    change: { systemRole: false },
  },
  { complaint: /missing .?reasoning_content|reasoning_content.*passed back/i, change: { reasoningContent: 'always' } },
  { complaint: /reasoning_content/, sent: '"reasoning_content":', change: { reasoningContent: 'never' } },
  { complaint: /missing a .?thought_signature/i, change: { placeholderSignatures: true } },
  { complaint: /invalid .?signature|thinking.*cannot be modified/i, change: { signatures: false } },
  { complaint: /cache_control/, sent: '"cache_control":', change: { cacheMarks: false } },
  { complaint: /tool call id.*length of 9|tool_call.*id.*too long/i, change: { shortCallIds: true } },
  { complaint: /role 'user' after role 'tool'/i, change: { userAfterTool: false } },
];

/** A change, not yet `tried`, that answers what the server said about `body`. */
export function adaptationFor(words: string, body: string, tried: ReadonlySet<Adaptation>): Adaptation | undefined {
  return ADAPTATIONS.find((row) => !tried.has(row) && row.complaint.test(words) && body.includes(row.sent ?? ''));
}
