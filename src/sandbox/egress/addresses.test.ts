import { expect, test } from 'vitest';
import { whyNotPublic } from './addresses.ts';

const OWN = ['198.51.100.7', '2001:db8::7'];
const KINDS = {
  loopback: ['127.0.0.1', '127.255.255.255', '::1', '0:0:0:0:0:0:0:1', '::ffff:127.0.0.1', '::FFFF:7f00:1'],
  private: ['10.0.0.1', '172.16.0.0', '172.31.255.255', '192.168.1.1', 'fd00::1', '64:ff9b::a00:1', '2002:c0a8:101::1'],
  shared: ['100.64.0.0', '100.127.255.255'],
  'link-local': ['169.254.1.1', 'fe80::1%eth0', 'febf::1', '64:ff9b::169.254.1.1'],
  multicast: ['224.0.0.1', 'ff02::1'],
  unspecified: ['0.0.0.0', '0.1.2.3', '::'],
  reserved: [
    '240.0.0.1',
    '255.255.255.255',
    '198.18.0.1',
    '192.0.0.8',
    '::7f00:1',
    '2001::1',
    'fec0::1',
    '64:ff9b:1::1',
    '::ffff:0:7f00:1',
  ],
  'host itself': [...OWN, '::ffff:198.51.100.7', '2001:0db8:0::7'],
  'not a valid': ['', '127.1', 'example.com'],
};

test.each(Object.entries(KINDS))('%s addresses are not public', (kind, addresses) => {
  for (const address of addresses) expect(whyNotPublic(address, OWN), address).toContain(kind);
});

test.each([
  ...['9.255.255.255', '11.0.0.0', '100.63.255.255', '100.128.0.0', '172.15.255.255', '172.32.0.0', '223.255.255.255'],
  ...['203.0.113.5', '2001:db8::8', '::ffff:203.0.113.5', '64:ff9b::cb00:7105', '2002:cb00:7105::1'],
])('%s is public', (address) => {
  expect(whyNotPublic(address, OWN)).toBeUndefined();
});
