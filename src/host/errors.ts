/** A failure that the user can act on. Its message names the cause and the next step, so it is shown with no stack. */
export class GloveboxError extends Error {
  override name = 'GloveboxError';
}

/** The request itself was wrong: a flag, a setting, a path or an id. */
export class UsageError extends GloveboxError {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or SQLite error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
