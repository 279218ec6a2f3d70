import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';

/** A region or project, from the first of the variables that is set. It becomes part of a URL, so its form is checked. */
export function placeIn(env: Environment, variables: string[], form = /^[a-z\d-]{1,63}$/): string | undefined {
  const variable = variables.find((each) => env[each]?.trim());
  if (!variable) return undefined;
  const place = env[variable]?.trim() ?? '';
  if (form.test(place)) return place;
  throw new UsageError(`${variable} must be an id of at most 63 lower-case letters, digits and hyphens. Correct it.`);
}
