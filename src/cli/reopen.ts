// The settings with which the command line takes over a stored conversation.

import {
  type Flags,
  fromConfigFile,
  fromFlags,
  fromSettings,
  gatherChoices,
  hasOpenHandsFiles,
  isSameAccount,
  override,
} from '../choices/choices.js';
import type { Choices } from '../choices/options.js';
import { refuseChild } from '../conversation/delegation/lineage.js';
import type { Home } from '../conversation/home.js';
import { UsageError } from '../host/errors.js';
import { isNamedAgent } from '../interop/acp/names.js';

export async function choicesToResume(home: Home, id: string, flags: Flags): Promise<Choices> {
  const summary = await home.find(id);
  refuseChild(summary, 'Resume');
  if (summary.lastSeq === 0 && !summary.isOwned) {
    throw new UsageError(`${id} was cut off before it began, and did nothing. Start it again with \`glovebox run\`.`);
  }
  const given = fromFlags(flags);
  const earlier = await home.settings(id);
  if (!earlier) {
    if (given.workspace && given.model) return override({}, given);
    throw new UsageError(`The settings of ${id} cannot be read. Give --workspace, --model and the others again.`);
  }
  const advice = 'Resume it from the program that has it.';
  if (!isNamedAgent(earlier.agent)) throw new UsageError(`${id} was run by the agent "${earlier.agent}". ${advice}`);
  if (!['patterns', 'patterns+model'].includes(earlier.analyzer.name)) {
    throw new UsageError(`The actions of ${id} were rated by the analyzer "${earlier.analyzer.name}". ${advice}`);
  }
  // An imported conversation brings no settings of its own.
  if (!earlier.model && earlier.agent === 'codeact') return gatherChoices({ workspace: [earlier.workspace], ...flags });
  const [first] = await home.eventsOfType(id, 'settings');
  const keyedModel = process.env.LLM_MODEL || first?.settings.model?.name;
  const choices = override({ ...fromSettings(earlier), keyedModel }, given);
  if (!process.env.LLM_API_KEY) choices.savedKey = await savedKeyOf({ workspace: earlier.workspace, ...choices });
  const [set] = await home.eventsOfType(id, 'attempts');
  if (!set?.firstModel || !first) return choices;
  // An attempt that was given a model of its own never had the first one's key.
  const original = fromSettings(first.settings);
  const hadOwnKey = !isSameAccount(original, { model: set.firstModel.name, baseUrl: set.firstModel.baseUrl });
  return { ...choices, hasOwnKey: hadOwnKey && isSameAccount(original, choices) };
}

/** The conversation may have started with the key in OpenHands' settings. */
async function savedKeyOf(choices: Choices): Promise<Choices['savedKey']> {
  // A resume does not depend on the config file, so a fault in it is no reason to stop.
  const config = await fromConfigFile().catch((): Choices => ({}));
  const chosen = { openHandsSettings: config.openHandsSettings, ...choices };
  return hasOpenHandsFiles(chosen) ? (await import('../choices/openhands.js')).savedKeyFor(chosen) : undefined;
}
