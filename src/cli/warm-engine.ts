// Most of a step's code runs once in each step, which is too seldom for V8 to leave its interpreter for a long while.
// These flags have it compile each function to plain machine code at its first call. They are for the whole process, so
// the command line sets them and the SDK does not.
import { setFlagsFromString } from 'node:v8';

/**
 * V8 then refuses every saved compiled form, Node's own too, so this comes once the code is loaded. It comes before the
 * first request, because it does nothing for a function that has run already.
 */
export function warmEngine(): void {
  setFlagsFromString('--no-lazy-feedback-allocation --always-sparkplug');
}
