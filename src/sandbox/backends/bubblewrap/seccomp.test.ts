import { expect, test } from 'vitest';
import { seccompFilter } from './seccomp.ts';

const VERDICTS = { 2147418112: 'allow', 2147483648: 'kill', 327681: 'EPERM', 327718: 'ENOSYS' };

/** Runs a filter as the kernel would, for the processors and calls that a test cannot try for real. */
function verdict(filter, { abi, call, first = 0, second = 0 }) {
  const fields = { 0: call, 4: abi, 16: first, 24: second };
  let value = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return VERDICTS[operand];
    const holds = { 21: value === operand, 53: value >= operand, 69: (value & operand) !== 0 }[code];
    if (code === 0x20) value = fields[operand];
    else at += 8 * filter[at + (holds ? 2 : 3)];
  }
}

test.each([
  { arch: 'x64', abi: 0xc000003e, older: 0x40000003, socket: 41, ioctl: 16, keyctl: 250, unshare: 272, clone: 56 },
  { arch: 'arm64', abi: 0xc00000b7, older: 0x40000028, socket: 198, ioctl: 29, keyctl: 219, unshare: 97, clone: 220 },
])('the filter for $arch', ({ arch, abi, older, socket, ioctl, keyctl, unshare, clone }) => {
  const cases = [
    [{ call: socket, first: 2 }, 'allow', 'allow'],
    [{ call: socket, first: 40 }, 'EPERM', 'EPERM'],
    [{ call: ioctl, second: 0x5413 }, 'allow', 'allow'],
    [{ call: ioctl, second: 0x5412 }, 'EPERM', 'EPERM'],
    [{ call: keyctl }, 'ENOSYS', 'ENOSYS'],
    [{ call: 425 }, 'ENOSYS', 'ENOSYS'],
    [{ call: 0x40000000 + socket, first: 40 }, 'ENOSYS', 'ENOSYS'],
    [{ call: 1, abi: older }, 'kill', 'kill'],
    [{ call: clone, first: 0x11 }, 'allow', 'allow'],
    [{ call: clone, first: 0x10000011 }, 'allow', 'EPERM'],
    [{ call: unshare, first: 0x10000000 }, 'allow', 'EPERM'],
  ];
  for (const [call, ...expected] of cases) {
    expect([false, true].map((isRoot) => verdict(seccompFilter(arch, isRoot), { abi, ...call }))).toEqual(expected);
  }
});
