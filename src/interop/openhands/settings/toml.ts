import { parse, TomlError } from 'smol-toml';
import type { JsonObject } from '../../../events/json.js';
import { UsageError } from '../../../host/errors.js';
import { withoutFence } from '../../../host/text.js';

/** The parser's own message quotes the line, which may hold a key. */
export function readToml(path: string, text: string): JsonObject {
  try {
    // Its tables have no prototype, and so could not be made text.
    return structuredClone(parse(withoutFence(text)));
  } catch (error) {
    throw new UsageError(
      `${path} is not TOML${error instanceof TomlError ? `: see line ${error.line}` : ''}. Correct it there.`,
    );
  }
}
