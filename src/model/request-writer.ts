// Writes the requests to one model, and learns from its refusals how to write the next.
import type { Usage } from '../events/reply.js';
import type { ModelSettings } from '../events/settings.js';
import { withCommas } from '../host/text.js';
import { type Adaptation, adaptationFor } from './dialect.js';
import type { FailureKind } from './failures.js';
import type { ModelRequest } from './messages.js';
import { OutputLimit } from './output-limit.js';
import type { Encoder, Protocol, Recipient } from './protocol.js';
import type { Refusal } from './refusal.js';

/** Enough to learn several differences of dialect and then halve a large output limit down to the least. */
const MAX_REVISIONS = 12;

export interface Draft {
  request: ModelRequest;
  body: string;
  outputTokens: number | undefined;
  /** The changes of dialect that this request has led to. */
  tried: ReadonlySet<Adaptation>;
  revisions: number;
}

interface Revision {
  draft: Draft;
  warning?: { topic: string; text: string };
}

export class RequestWriter {
  readonly #protocol: Protocol;
  readonly #limit: OutputLimit;
  #recipient: Recipient;
  #encode: Encoder;

  constructor(protocol: Protocol, recipient: Recipient, { maxOutputTokens, contextWindow }: ModelSettings) {
    this.#protocol = protocol;
    this.#limit = new OutputLimit(maxOutputTokens ?? protocol.defaultOutputTokens, contextWindow);
    this.#recipient = recipient;
    this.#encode = protocol.encoder(recipient);
  }

  draft(request: ModelRequest): Draft {
    const usual = this.#encode(request, this.#limit.usual);
    const tightened = this.#limit.tightenedFor(usual.length);
    const body = tightened ? this.#encode(request, tightened) : usual;
    return { request, body, outputTokens: tightened ?? this.#limit.usual, tried: new Set(), revisions: 0 };
  }

  accepted({ body }: Draft, usage: Usage | undefined): void {
    if (usage) this.#limit.calibrate(body.length, usage.prompt);
  }

  /** The same request in a form that may be accepted, if the refusal suggests one. */
  revise(refused: Draft, refusal: Refusal, kind: FailureKind): Revision | undefined {
    if (refused.revisions >= MAX_REVISIONS) return undefined;
    const { request } = refused;
    const revisions = refused.revisions + 1;
    const outputTokens = this.#limit.loweredAfter(refusal, refused.outputTokens);
    if (outputTokens) {
      const text = `has no room for the usual output limit, so it was lowered to ${withCommas(outputTokens)} tokens.`;
      const draft = { ...refused, body: this.#encode(request, outputTokens), outputTokens, revisions };
      return { draft, warning: { topic: 'output limit', text } };
    }
    const adaptation = kind === 'rejected' ? adaptationFor(refusal.message, refused.body, refused.tried) : undefined;
    if (!adaptation) return undefined;
    this.#recipient = { ...this.#recipient, dialect: { ...this.#recipient.dialect, ...adaptation.change } };
    this.#encode = this.#protocol.encoder(this.#recipient);
    const body = this.#encode(request, refused.outputTokens);
    if (body === refused.body) return undefined;
    const draft = { ...refused, body, tried: new Set([...refused.tried, adaptation]), revisions };
    const { warning } = adaptation;
    return { draft, ...(warning && { warning: { topic: warning, text: warning } }) };
  }
}
