// Pictures for the model, from the user or from a tool. Events hold only their descriptions.
import type { Image } from '../../events/image.js';
import { describeImage } from '../../model/images.js';
import type { Log } from '../log.js';

const MAX_IMAGES = 20;
export const MAX_IMAGE_BYTES = 10 * 1024 * 1024;

/** Why these cannot be shown, if they cannot. */
export function faultInImages(images: readonly Uint8Array[]): string | undefined {
  if (images.length > MAX_IMAGES) return `There can be ${MAX_IMAGES} images at most.`;
  if (images.some((bytes) => !(bytes instanceof Uint8Array && describeImage(bytes)))) {
    return 'An image must be the bytes of a PNG, JPEG, GIF or WebP file.';
  }
  return images.some(({ length }) => length > MAX_IMAGE_BYTES)
    ? 'An image can have 10 MB at most. Scale it down.'
    : undefined;
}

export async function storeImages(log: Log, images: readonly Uint8Array[]): Promise<Image[]> {
  const stored: Image[] = [];
  for (const bytes of images) {
    const description = describeImage(bytes);
    if (description) stored.push({ blob: await log.putBlob(bytes), ...description });
  }
  return stored;
}
