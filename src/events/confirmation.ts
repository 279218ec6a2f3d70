// When an action waits for a person. All of it is plain data, so that it can be logged.
import * as z from 'zod';

/** `unknown` is not on the scale: it means that nobody could tell. */
export const Risk = z.enum(['unknown', 'low', 'medium', 'high']);
export type Risk = z.infer<typeof Risk>;

export const Assessment = z.object({ risk: Risk, reason: z.string() });
export type Assessment = z.infer<typeof Assessment>;

export const Rules = z.object({ allow: z.array(z.string()), ask: z.array(z.string()), deny: z.array(z.string()) });
export type Rules = z.infer<typeof Rules>;

export const ConfirmationPolicy = z.object({
  mode: z.enum(['never', 'risky', 'always']),
  /** Mode `risky` asks at this risk and above. */
  threshold: z.enum(['low', 'medium', 'high']),
  askWhenUnknown: z.boolean(),
  /** They apply in every mode. */
  rules: Rules,
});
export type ConfirmationPolicy = z.infer<typeof ConfirmationPolicy>;
