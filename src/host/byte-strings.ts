// A file's name is bytes, and need not be UTF-8. Where that matters, a string holds one character for each byte.

export function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** As a person reads it. Bytes that are not UTF-8 become U+FFFD. */
export function asText(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}
