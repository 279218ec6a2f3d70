// How hosts are written. Each is brought to one spelling before it is compared, so `0x7f.1` is `127.0.0.1`.
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import { PRESETS } from './presets.js';

/** The longest name that DNS allows. */
const MAX_HOST_CHARACTERS = 253;

export interface Destination {
  /** In lower case and ASCII, with no final dot. An IPv6 address is in brackets. */
  host: string;
  port: number;
}

/** The one spelling of an `--allow-host` value: `HOST`, `HOST:PORT`, `*.DOMAIN` or `@PRESET`. */
export function checkAllowHost(text: string): string {
  const trimmed = text.trim();
  if (trimmed.startsWith('@')) return checkPreset(trimmed.toLowerCase());
  const wildcard = trimmed.startsWith('*.') ? '*.' : '';
  const rest = trimmed.slice(wildcard.length);
  const parsed = parseHost(/^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(rest) ? `[${rest}]` : rest);
  if (!parsed || (wildcard && /^[\d.]+$|^\[/.test(parsed.host))) {
    throw new UsageError(
      `${JSON.stringify(shorten(text, 100))} is not a host to allow. ` +
        'Write it like example.com, example.com:8443, *.example.com or [::1]:8080, with no scheme and no path.',
    );
  }
  return `${wildcard}${parsed.host}${parsed.port ? `:${parsed.port}` : ''}`;
}

function checkPreset(name: string): string {
  if (PRESETS.has(name)) return name;
  const known = [...PRESETS.keys()].join(', ');
  throw new UsageError(`There is no preset ${JSON.stringify(shorten(name, 100))}. Use ${known}.`);
}

/** Reads `HOST` or `HOST:PORT`. */
export function parseHost(text: string): { host: string; port: number | undefined } | undefined {
  const [, name, digits] = /^(\[[\da-f:.]+\]|[^\s:/\\?#@%*[\]]+)(?::(\d{1,5}))?$/i.exec(text) ?? [];
  if (!name || !URL.canParse(`http://${name}`)) return undefined;
  const host = new URL(`http://${name}`).hostname.replace(/\.$/, '');
  const port = digits === undefined ? undefined : Number(digits);
  const isHost = host.length <= MAX_HOST_CHARACTERS && /^(\[.*\]|[\w-]+(\.[\w-]+)*)$/.test(host);
  return isHost && port !== 0 && (port ?? 1) <= 65_535 ? { host, port } : undefined;
}

/** Only a host that is named outright may have a private address: others decide what a wildcard or a preset leads to. */
export function allowanceFor(destination: Destination, entries: string[]): 'any address' | 'public' | undefined {
  const outright = entries.filter((entry) => !/^[*@]/.test(entry));
  if (isNamed(destination, outright)) return 'any address';
  const expanded = entries.flatMap((entry) => PRESETS.get(entry) ?? entry);
  return isNamed(destination, expanded) ? 'public' : undefined;
}

export function presetWith(destination: Destination): string | undefined {
  return [...PRESETS].find(([, entries]) => isNamed(destination, entries))?.[0];
}

/** Whether one of `entries` names the destination. `*.example.com` names all below example.com, and not that itself. */
export function isNamed({ host, port }: Destination, entries: string[]): boolean {
  return entries.some((entry) => {
    const named = parseHost(entry.replace(/^\*\./, ''));
    if (!named || (named.port ?? port) !== port) return false;
    return entry.startsWith('*.') ? host.endsWith(`.${named.host}`) : host === named.host;
  });
}
