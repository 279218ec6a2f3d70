import type { Reply } from '../events/reply.js';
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
  readonly name: string = 'codeact';
  readonly model: Model;
  readonly tools: readonly Tool[];
  #extraInstructions: string | undefined;

  constructor({ model, tools = defaultTools(), instructions }: CodeActOptions) {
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
