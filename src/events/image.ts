import * as z from 'zod';

/** A picture that a model may be shown. Its bytes are in the blob store, so that the log stays small. */
export const Image = z.object({
  /** The SHA-256 of its bytes, in hexadecimal. */
  blob: z.string(),
  mediaType: z.string(),
  /** In pixels. */
  width: z.number().optional(),
  height: z.number().optional(),
  bytes: z.number(),
});
export type Image = z.infer<typeof Image>;
