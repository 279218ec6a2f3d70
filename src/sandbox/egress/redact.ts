// Overwrites secrets in a stream with as many asterisks, so that lengths within the stream stay true.

/** It always holds back the same number of bytes, so its timing says nothing of how close a guess came. */
export function redact(secrets: string[]): (chunks: AsyncIterable<Buffer>) => AsyncGenerator<Buffer> {
  const longestFirst = secrets.toSorted((one, other) => other.length - one.length);
  const holdBack = (longestFirst[0]?.length ?? 1) - 1;
  return async function* (chunks) {
    let held = Buffer.alloc(0);
    for await (const chunk of chunks) {
      const bytes = Buffer.concat([held, chunk]);
      for (const secret of longestFirst) {
        for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1)) {
          bytes.fill('*', at, at + secret.length);
        }
      }
      const cut = Math.max(0, bytes.length - holdBack);
      held = bytes.subarray(cut);
      yield bytes.subarray(0, cut);
    }
    yield held;
  };
}
