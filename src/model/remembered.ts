/** Works on each object once, however many requests it is part of. The `context` of an object must never change. */
export function remembered<Value extends object, Result, Context extends unknown[] = []>(
  make: (value: Value, ...context: Context) => Result,
): (value: Value, ...context: Context) => Result {
  const known = new WeakMap<Value, Result>();
  return (value, ...context) => {
    const result = known.get(value) ?? make(value, ...context);
    known.set(value, result);
    return result;
  };
}
