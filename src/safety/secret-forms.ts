// The shapes in which programs print a value by accident. A program that means to hide it can always find another.

/** The widths at which base64 and openssl wrap their output. */
const WRAPS = [/.{1,76}/g, /.{1,64}/g];

export function formsOf(value: string): string[] {
  const lines = value.split(/\r?\n/);
  const wholes = [...new Set([value, value.trim()])];
  const withLineEnds = (parts: string[]) => [parts.join('\n'), parts.join('\r\n')];
  // `echo` adds a newline before the value is encoded.
  const padded = [value, `${value}\n`].map((text) => Buffer.from(text).toString('base64'));
  return [
    ...wholes,
    ...withLineEnds(lines),
    ...lines.map((line) => line.trim()),
    ...wholes.flatMap((text) => [...escaped(text), ...urlEncoded(text), ...inBytes(Buffer.from(text))]),
    ...padded,
    ...padded.flatMap((text) => WRAPS.flatMap((wrap) => withLineEnds(text.match(wrap) ?? []))),
  ];
}

/** In JSON as JavaScript, Python, Go and PHP write it, and in the shell's two kinds of quotes. */
function escaped(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const asCode = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const ascii = json.replace(/[^\x00-\x7f]/g, asCode);
  const quoted = [text.replace(/["$`\\]/g, '\\$&'), text.replaceAll("'", "'\\''")];
  return [json, ascii, json.replace(/[<>&]/g, asCode), ascii.replaceAll('/', '\\/'), ...quoted];
}

function urlEncoded(text: string): string[] {
  const loose = encodeURIComponent(text);
  const strict = loose.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
  const form = new URLSearchParams({ v: text }).toString().slice('v='.length);
  const lowered = strict.replace(/%../g, (code) => code.toLowerCase());
  return [loose, strict, form, lowered, encodeURI(text), strict.replaceAll('%2F', '/'), strict.replaceAll('%20', '+')];
}

function inBytes(bytes: Buffer): string[] {
  const hex = bytes.toString('hex');
  // Inside a longer base64 text, such as that of `user:token`: the characters that depend on the value alone.
  const cores = [0, 1, 2].map((shift) => {
    const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString('base64');
    return encoded.slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
  });
  const urlSafe = cores.map((core) => core.replaceAll('+', '-').replaceAll('/', '_'));
  return [hex, hex.toUpperCase(), ...cores, ...urlSafe];
}
