// A seccomp filter against what namespaces do not contain, as the classic BPF program that bubblewrap loads.

interface Abi {
  audit: number;
  ioctl: number;
  socket: number;
  clone: number;
  unshare: number;
  /** add_key, request_key and keyctl. */
  keyring: number[];
}

const ABIS: Partial<Record<string, Abi>> = {
  x64: { audit: 0xc000003e, ioctl: 16, socket: 41, clone: 56, unshare: 272, keyring: [248, 249, 250] },
  arm64: { audit: 0xc00000b7, ioctl: 29, socket: 198, clone: 220, unshare: 97, keyring: [217, 218, 219] },
};
const IO_URING = [425, 426, 427];
const CLONE3 = 435;
const X32_CALLS = 0x40000000;
const AF_VSOCK = 40;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;
const CLONE_NEWUSER = 0x10000000;

const LOAD = 0x20;
const IF_EQUAL = 0x15;
const IF_AT_LEAST = 0x35;
const IF_ANY_BIT = 0x45;
const RETURN = 0x06;

/** Offsets into `seccomp_data`. Of an argument we read the low half, which is all that the kernel reads of these. */
const FIELD = { call: 0, abi: 4, first: 16, second: 24 };
const VERDICT = { allow: 0x7fff0000, kill: 0x80000000, notPermitted: 0x50001, noSuchCall: 0x50026 };

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

/** Undefined for a processor whose call numbers we do not have. */
export function seccompFilter(arch: string, isRoot: boolean): Buffer | undefined {
  const abi = ABIS[arch];
  if (!abi) return undefined;
  const program: Instruction[] = [
    // A 32-bit program numbers its calls differently, and would pass every test below.
    [LOAD, 0, 0, FIELD.abi],
    [IF_EQUAL, 1, 0, abi.audit],
    [RETURN, 0, 0, VERDICT.kill],
    [LOAD, 0, 0, FIELD.call],
    ...when(IF_AT_LEAST, X32_CALLS, VERDICT.noSuchCall),
    // Told that a call does not exist, programs fall back on an older one.
    ...[...IO_URING, ...abi.keyring].flatMap((call) => when(IF_EQUAL, call, VERDICT.noSuchCall)),
    ...refuseArgument(abi.socket, FIELD.first, IF_EQUAL, [AF_VSOCK]),
    ...refuseArgument(abi.ioctl, FIELD.second, IF_EQUAL, [TIOCSTI, TIOCLINUX]),
    ...(isRoot ? refuseUserNamespaces(abi) : []),
    [RETURN, 0, 0, VERDICT.allow],
  ];
  return Buffer.concat(program.map(encode));
}

/** In a namespace of its own, root could mount the kernel's control groups afresh, and it owns their files. */
function refuseUserNamespaces(abi: Abi): Instruction[] {
  return [
    // Its flags are behind a pointer, where a filter cannot look.
    ...when(IF_EQUAL, CLONE3, VERDICT.noSuchCall),
    ...refuseArgument(abi.clone, FIELD.first, IF_ANY_BIT, [CLONE_NEWUSER]),
    ...refuseArgument(abi.unshare, FIELD.first, IF_ANY_BIT, [CLONE_NEWUSER]),
  ];
}

function when(test: number, operand: number, verdict: number): Instruction[] {
  return [
    [test, 0, 1, operand],
    [RETURN, 0, 0, verdict],
  ];
}

function refuseArgument(call: number, field: number, test: number, operands: number[]): Instruction[] {
  const body: Instruction[] = [
    [LOAD, 0, 0, field],
    ...operands.flatMap((operand) => when(test, operand, VERDICT.notPermitted)),
    [RETURN, 0, 0, VERDICT.allow],
  ];
  return [[IF_EQUAL, 0, body.length, call], ...body];
}

function encode([code, skipIfTrue, skipIfFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(skipIfTrue, 2);
  bytes.writeUInt8(skipIfFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}
