// What a refusal teaches about a server's dialect. The change is kept for later requests.
import { type Dialect, PLAIN_EFFORTS, SHORT_IDS } from './dialect.js';

export interface Adaptation {
  complaint: RegExp;
  change?: Partial<Dialect>;
  /** Sends the replies so far as if another model had written them. Later ones keep their signatures. */
  dropsSignatures?: true;
  /** For a change that the user would not expect. */
  warning?: string;
}

export const NO_TEMPERATURE = 'does not accept the temperature that was set, so it runs at its own default.';
export const NO_EFFORT = 'does not accept a reasoning effort, so it runs at its own default.';

const EFFORT =
  /reasoning[._ ]?effort|thinking[._ ]?(level|budget|config|type)|support (thinking|effort)|think value|supported values are.*'high'/i;
const BAD_SIGNATURE =
  /(invalid|corrupted) .?(thought.)?signature|signature is not valid|thinking.*cannot be modified|encrypted content.*could not be|required following item/i;
const NO_TOOLS =
  /(not|n't) support (tools|tool use|function)|(tool|function) calling.? is not (supported|enabled)|that support tool use|enable-auto-tool-choice|requires --jinja|tool use blocks cannot/i;
const NO_VISION =
  /(not|n't) support (the )?(image|vision|multimodal)|image input|images? (is|are) not supported|image_url.*(only supported|expected)|not a multimodal|content.{0,3} must be a string|at most 0 image/i;

/** In the order in which they are tried. One that would not change the request is passed over. */
export const ADAPTATIONS: readonly Adaptation[] = [
  { complaint: /temperature/i, change: { temperature: false }, warning: NO_TEMPERATURE },
  { complaint: /stream_options|include_usage/, change: { streamOptions: false } },
  {
    complaint: /^(?=.*\bstream(ing)?\b).*(unsupported|(not|n't) support|cannot use|must be verified)/i,
    change: { stream: false },
  },
  { complaint: /use .?max_completion_tokens/i, change: { outputField: 'max_completion_tokens' } },
  {
    complaint: /^(?=.*max_completion_tokens).*(unsupported|not supported|unrecognized|unknown|extra)/i,
    change: { outputField: 'max_tokens' },
  },
  {
    complaint:
      /(not|n't) support .?system|system (role|messages?) .{0,12}not (supported|allowed)|developer instruction/i,
    change: { systemRole: false },
  },
  { complaint: /missing .?reasoning_content|reasoning_content.*passed back/i, change: { reasoningContent: 'always' } },
  { complaint: /reasoning_content/, change: { reasoningContent: 'never' } },
  { complaint: /missing.{1,4}thought_signature/i, change: { placeholderSignatures: true } },
  { complaint: BAD_SIGNATURE, dropsSignatures: true },
  { complaint: /encrypted.content.*not supported/i, change: { encryptedReasoning: false } },
  { complaint: /thinking.type.enabled.*not supported/i, change: { thinkingBudget: false } },
  { complaint: /adaptive.*not supported|tag 'adaptive'|thinking.level is not supp/i, change: { thinkingBudget: true } },
  { complaint: EFFORT, change: { efforts: PLAIN_EFFORTS } },
  { complaint: EFFORT, change: { efforts: [] }, warning: NO_EFFORT },
  { complaint: /cache_control|cachePoint|prompt caching/, change: { cacheMarks: false } },
  { complaint: /tool call id.*length of 9|tool_call.*id.*too long/i, change: { callIds: SHORT_IDS } },
  { complaint: /role 'user' after role 'tool'|tool result blocks cannot/i, change: { userAfterTool: false } },
  {
    complaint: NO_TOOLS,
    change: { prompted: true },
    warning: 'has no native tool calls here, so its tools are described in the prompt, which works less well.',
  },
  { complaint: /multimodal function response|image.*toolResult/i, change: { imagesInResults: false } },
  { complaint: NO_VISION, change: { imageTypes: [] }, warning: 'cannot see images, so it is only told of them.' },
];
