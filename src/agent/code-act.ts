import { isDeepStrictEqual } from 'node:util';
import type { Reply } from '../events/reply.js';
import { UsageError } from '../host/errors.js';
import { checkKeys } from '../host/options.js';
import type { Model } from '../model/model.js';
import { defaultTools } from '../tools/default-tools.js';
import type { Tool } from '../tools/tool.js';
import type { Agent, AgentState, StepContext, Surroundings } from './agent.js';
import { systemPrompt } from './prompt.js';

export interface CodeActOptions {
  model: Model;
  /** Default: `defaultTools()`. */
  tools?: readonly Tool[];
  /** Added to the end of the system prompt. */
  instructions?: string;
}

/** The default agent: it shows a model the whole conversation, and does what the model asks. */
export class CodeActAgent implements Agent {
  /** One with tools or instructions of its own has another name, so that the command line does not resume it without them. */
  readonly name: string;
  readonly model: Model;
  readonly tools: readonly Tool[];
  #extraInstructions: string | undefined;

  constructor(options: CodeActOptions) {
    checkKeys(options, ['model', 'tools', 'instructions'], 'The options of CodeActAgent');
    const { model, tools = defaultTools(), instructions } = options;
    if (typeof model?.complete !== 'function') throw new UsageError('CodeActAgent needs a `model`: new Model(NAME).');
    const isPlain = new.target === CodeActAgent && !instructions && isDeepStrictEqual(tools, defaultTools());
    this.name = isPlain ? 'codeact' : 'custom-codeact';
    this.model = model;
    this.tools = tools;
    this.#extraInstructions = instructions;
  }

  instructions(surroundings: Surroundings): string {
    return [systemPrompt(surroundings), this.#extraInstructions].filter(Boolean).join('\n\n');
  }

  step(state: AgentState, context: StepContext): Promise<Reply> {
    return this.model.complete(state, context);
  }
}
