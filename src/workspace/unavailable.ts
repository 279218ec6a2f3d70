import { GloveboxError } from '../host/errors.js';

/** Checkpoints cannot be made or read. The workspace is as it was, and a run can go on without them. */
export class CheckpointsUnavailable extends GloveboxError {
  override name = 'CheckpointsUnavailable';
}

export interface Limits {
  maxBytes: number;
  maxFileBytes: number;
}

export function storeIsFull({ maxBytes }: Limits): CheckpointsUnavailable {
  return new CheckpointsUnavailable(
    `The checkpoints would pass their limit of ${sizeOf(maxBytes)}. Those made so far are kept. ` +
      'List large folders in .gitignore, or raise the limit.',
  );
}

export function sizeOf(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}
