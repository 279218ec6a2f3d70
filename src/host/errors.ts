/** A failure that the user can act on. Its message names the cause and the next step, so it is shown with no stack. */
export class GloveboxError extends Error {
  override name = 'GloveboxError';
}

/** The request itself was wrong: a flag, a setting, a path or an id. */
export class UsageError extends GloveboxError {
  override name = 'UsageError';
}

/** All that the user needs to be told. Undefined for an error that is a fault of ours. */
export function explanationOf(error: unknown): string | undefined {
  if (error instanceof GloveboxError || isDiskFull(error)) return messageOf(error);
  if (!['EROFS', 'EACCES'].includes(codeOf(error) ?? '')) return undefined;
  return `${messageOf(error)}. Check its permissions, and that its disk is not read-only.`;
}

/** Any write can meet it. By the words, because the limit on file watchers has the same code. */
function isDiskFull(error: unknown): error is Error {
  return error instanceof Error && /^(ENOSPC: no space left|EDQUOT: )/.test(error.message) && 'syscall' in error;
}

export function messageOf(error: unknown): string {
  if (isDiskFull(error)) return `The disk is full (${error.message}). Free some disk space and try again.`;
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or SQLite error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
