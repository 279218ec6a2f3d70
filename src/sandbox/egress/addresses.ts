// Which addresses are on the public internet. Ranges kept for documentation count as public: they lead to no one's
// own network, and some package mirrors answer from them.
import { isIP } from 'node:net';

const RANGES: [range: string, kind: string][] = [
  ['0.0.0.0/8', 'an unspecified'],
  ['10.0.0.0/8', 'a private'],
  ['100.64.0.0/10', 'a shared'],
  ['127.0.0.0/8', 'a loopback'],
  // Azure's platform services, which answer at this address from inside every virtual machine.
  ['168.63.129.16/32', 'a reserved'],
  ['169.254.0.0/16', 'a link-local'],
  ['172.16.0.0/12', 'a private'],
  ['192.0.0.0/24', 'a reserved'],
  ['192.88.99.0/24', 'a reserved'],
  ['192.168.0.0/16', 'a private'],
  ['198.18.0.0/15', 'a reserved'],
  ['224.0.0.0/4', 'a multicast'],
  ['240.0.0.0/4', 'a reserved'],
  ['::/128', 'an unspecified'],
  ['::1/128', 'a loopback'],
  // Teredo is among these.
  ['2001::/23', 'a reserved'],
  ['fc00::/7', 'a private'],
  ['fe80::/10', 'a link-local'],
  ['ff00::/8', 'a multicast'],
];
/** Mapped, NAT64 and 6to4 addresses hold an IPv4 address straight after the prefix. */
const CARRIERS = ['::ffff:0:0/96', '64:ff9b::/96', '2002::/16'];
const GLOBAL_IPV6 = '2000::/3';

/** Such as "a loopback address". Undefined for a public one. `own` are the addresses of the host's interfaces. */
export function whyNotPublic(address: string, own: string[]): string | undefined {
  const bits = bitsOf(address);
  if (!bits) return 'not a valid address';
  const carrier = CARRIERS.find((range) => inRange(bits, range));
  const start = Number(carrier?.split('/')[1]);
  const inner = carrier ? bits.slice(start, start + 32) : bits;
  const kind = RANGES.find(([range]) => inRange(inner, range))?.[1];
  if (kind) return `${kind} address`;
  if (own.some((each) => bitsOf(each) === inner || bitsOf(each) === bits)) return 'an address of the host itself';
  return inner.length === 32 || inRange(inner, GLOBAL_IPV6) ? undefined : 'a reserved address';
}

function inRange(bits: string, range: string): boolean {
  const [base = '', length] = range.split('/');
  const baseBits = bitsOf(base);
  return baseBits?.length === bits.length && bits.startsWith(baseBits.slice(0, Number(length)));
}

/** 32 or 128 binary digits. */
function bitsOf(address: string): string | undefined {
  const binary = (value: number, width: number): string => value.toString(2).padStart(width, '0');
  const groupBits = (group: string): string =>
    group.includes('.')
      ? group.replace(/(\d+)\.?/g, (_match, byte: string) => binary(Number(byte), 8))
      : binary(Number.parseInt(group, 16), 16);
  if (!isIP(address)) return undefined;
  const halves = address.replace(/%.*/, '').split('::');
  const [head = '', tail] = halves.map((half) => half.split(':').filter(Boolean).map(groupBits).join(''));
  return tail === undefined ? head : head + tail.padStart(128 - head.length, '0');
}
