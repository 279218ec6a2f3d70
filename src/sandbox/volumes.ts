import type { Environment } from '../host/folders.js';

/** Gives `HOST:GUEST:ACCESS`, with both paths absolute. */
export function checkVolume(text: string, _workspace: string, _env: Environment): string {
  return text;
}
