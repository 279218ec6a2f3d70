// Calls that bubblewrap/seccomp.ts refuses, and for the same reasons, as the profile that Apptainer loads.
// Apptainer can only answer "not permitted". Given that for clone3, glibc starts no thread, so unlike in bubblewrap
// root cannot be kept from making user namespaces.

const AF_VSOCK = 40;
const TIOCSTI = 0x5412;
const TIOCLINUX = 0x541c;
/** The kernel reads only the low half of these arguments. */
const LOW_HALF = 0xffffffff;
const action = 'SCMP_ACT_ERRNO';

function refuseArgument(call: string, index: number, operand: number) {
  return { names: [call], action, args: [{ index, value: LOW_HALF, valueTwo: operand, op: 'SCMP_CMP_MASKED_EQ' }] };
}

export const SECCOMP_PROFILE = JSON.stringify({
  defaultAction: 'SCMP_ACT_ALLOW',
  syscalls: [
    { names: ['io_uring_setup', 'io_uring_enter', 'io_uring_register', 'add_key', 'request_key', 'keyctl'], action },
    refuseArgument('socket', 0, AF_VSOCK),
    refuseArgument('ioctl', 1, TIOCSTI),
    refuseArgument('ioctl', 1, TIOCLINUX),
  ],
});
