// The settings of a run. One table serves the flags, the environment variables and the config file.
import type { Command } from 'commander';
import { DEFAULT_LIMITS } from '../conversation/settings.js';
import { NetworkPolicy } from '../events/settings.js';
import { UsageError } from '../host/errors.js';
import { shorten } from '../host/text.js';
import { BACKEND_NAMES, type BackendName } from '../sandbox/backends.js';
import { amount, BadValue, oneOf, orNone, seconds, wholeNumber } from './values.js';

const MAX_VALUE_CHARACTERS = 4096;

/** What one source has chosen. What it leaves out is up to the next. */
export interface Choices {
  workspace?: string;
  model?: string;
  baseUrl?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  iterations?: number | null;
  budget?: number | null;
  seconds?: number | null;
  sandbox?: BackendName;
  network?: NetworkPolicy['mode'];
  allowHosts?: string[];
}

export interface Option {
  /** The flag without its dashes, and the key in the config file. */
  name: string;
  value: string;
  help: string;
  variable?: string;
  isList?: boolean;
  read(text: string, soFar: Choices): Choices;
}

export const OPTIONS: Option[] = [
  {
    name: 'workspace',
    value: 'DIR',
    help: 'the folder to work in (default: the current one)',
    read: (workspace) => ({ workspace }),
  },
  {
    name: 'model',
    value: 'NAME',
    help: 'provider/model, such as anthropic/claude-sonnet-4-5',
    variable: 'LLM_MODEL',
    read: (model) => ({ model }),
  },
  {
    name: 'base-url',
    value: 'URL',
    help: "the model's endpoint, if not the provider's own",
    variable: 'LLM_BASE_URL',
    read: (baseUrl) => ({ baseUrl }),
  },
  {
    name: 'context-window',
    value: 'N',
    help: "the model's window, in tokens",
    read: (text) => ({ contextWindow: wholeNumber(text) }),
  },
  {
    name: 'max-output-tokens',
    value: 'N',
    help: 'the longest reply, in tokens',
    read: (text) => ({ maxOutputTokens: wholeNumber(text) }),
  },
  {
    name: 'max-iterations',
    value: 'N',
    help: `stop after this many replies, or "none" (default: ${DEFAULT_LIMITS.iterations})`,
    read: (text) => ({ iterations: orNone(wholeNumber, text) }),
  },
  {
    name: 'max-budget',
    value: 'USD',
    help: `stop once this much is spent, or "none" (default: ${DEFAULT_LIMITS.budget})`,
    read: (text) => ({ budget: orNone(amount, text) }),
  },
  {
    name: 'max-time',
    value: 'TIME',
    help: 'stop after this long, such as 30m (default: none)',
    read: (text) => ({ seconds: orNone(seconds, text) }),
  },
  {
    name: 'sandbox',
    value: 'NAME',
    help: `${BACKEND_NAMES.join(', ')} (default: auto); local is no sandbox at all`,
    read: (text) => ({ sandbox: oneOf(BACKEND_NAMES, text) }),
  },
  {
    name: 'network',
    value: 'MODE',
    help: `${NetworkPolicy.shape.mode.options.join(', ')} (default: public, which refuses this machine and private addresses)`,
    read: (text) => ({ network: oneOf(NetworkPolicy.shape.mode.options, text) }),
  },
  {
    name: 'allow-host',
    value: 'HOST[:PORT]',
    help: 'let the sandbox reach this host, whatever its address; may be repeated',
    isList: true,
    read: (text, { allowHosts = [] }) => ({ allowHosts: [...allowHosts, text] }),
  },
];

export function addRunOptions(command: Command, { except }: { except?: string } = {}): Command {
  for (const { name, value, help, variable } of OPTIONS.filter((option) => option.name !== except)) {
    const text = variable ? `${help} (or ${variable})` : help;
    command.option(`--${name} <${value}>`, text, (given: string, earlier: string[] = []) => [...earlier, given]);
  }
  return command;
}

/** Adds one value to `choices`. `origin` says where it was written, for the error. */
export function choose(choices: Choices, option: Option, written: string, origin: string): void {
  const text = written.trim();
  try {
    if (text === '' || text.length > MAX_VALUE_CHARACTERS) {
      throw new BadValue(`a value of 1 to ${MAX_VALUE_CHARACTERS} characters`);
    }
    Object.assign(choices, option.read(text, choices));
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    throw new UsageError(`${origin} takes ${error.message}, not "${shorten(text, 80)}".`);
  }
}
