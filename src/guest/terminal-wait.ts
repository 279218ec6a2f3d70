// Tells whether the foreground of a terminal is waiting for input, from the system call that each thread is blocked in.
import { closeSync, openSync, readlinkSync, readSync } from 'node:fs';
import type { TerminalWait } from '../protocol/requests.js';
import { allProcesses, listProc, readProc } from './processes.js';

type Call = 'read' | 'select' | 'poll' | 'epoll';

const CALLS: Partial<Record<NodeJS.Architecture, Record<Call, number[]>>> = {
  x64: { read: [0, 19], select: [23, 270], poll: [7, 271], epoll: [232, 281, 441] },
  arm64: { read: [63, 65], select: [72], poll: [73], epoll: [22, 441] },
};
/** It takes its time limit as a number, where ppoll takes a pointer. */
const PLAIN_POLL = 7;
const MAX_DESCRIPTORS = 64;
const POLL_ENTRY_BYTES = 8;
const POLLIN = 1;

export function terminalWait(session: number): TerminalWait {
  const members = allProcesses().filter((info) => info.session === session);
  const foreground = members.filter((info) => info.group === info.foreground || info.foreground < 0);
  // Something is still at work, whatever the others wait for.
  if (foreground.some((info) => info.state === 'R' || info.state === 'D')) return 'none';
  const terminals = [linkOf(session, 0), '/dev/tty'];
  let wait: TerminalWait = 'none';
  for (const { pid } of foreground) {
    for (const thread of listProc(`${pid}/task`)) {
      const { call, descriptors } = blockedIn(pid, thread);
      if (!descriptors.some((descriptor) => terminals.includes(linkOf(pid, descriptor) ?? ''))) continue;
      if (call === 'read') return 'reading';
      wait = 'watching';
    }
  }
  return wait;
}

function blockedIn(pid: number, thread: string): { call?: Call; descriptors: number[] } {
  const fields = readProc(`${pid}/task/${thread}/syscall`).split(' ');
  const [number = -1, first = 0, second = 0] = fields.map((field) =>
    Number.parseInt(field, field.startsWith('0x') ? 16 : 10),
  );
  const is = (call: Call) => CALLS[process.arch]?.[call].includes(number);
  if (is('read')) return { call: 'read', descriptors: [first] };
  if (is('select')) return { call: 'select', descriptors: selected(pid, first, second) };
  if (is('poll')) {
    // To wait without end for one descriptor is as good as reading it, and is what BusyBox's `read` does.
    const isEndless = number === PLAIN_POLL ? fields[3]?.endsWith('ffffffff') : fields[3] === '0x0';
    return { call: second === 1 && isEndless ? 'read' : 'poll', descriptors: polled(pid, first, second) };
  }
  if (!is('epoll')) return { descriptors: [] };
  const watched = readProc(`${pid}/fdinfo/${first}`).matchAll(/^tfd:\s+(\d+)/gm);
  return { call: 'epoll', descriptors: [...watched].slice(0, MAX_DESCRIPTORS).map((match) => Number(match[1])) };
}

/** select(count, bits, …) waits for the descriptors whose bit is set. */
function selected(pid: number, count: number, address: number): number[] {
  const bits = memoryOf(pid, address, MAX_DESCRIPTORS / 8);
  return upTo(count).filter((descriptor) => bits.readUInt8(descriptor >> 3) & (1 << (descriptor & 7)));
}

/** poll(entries, count, …) waits for entries of { int descriptor; short events; short returned }. */
function polled(pid: number, address: number, count: number): number[] {
  const entries = memoryOf(pid, address, MAX_DESCRIPTORS * POLL_ENTRY_BYTES);
  return upTo(count)
    .map((index) => index * POLL_ENTRY_BYTES)
    .filter((offset) => entries.readInt16LE(offset + 4) & POLLIN)
    .map((offset) => entries.readInt32LE(offset));
}

function upTo(count: number): number[] {
  return Array.from({ length: Math.min(count, MAX_DESCRIPTORS) }, (_, index) => index);
}

/** Zeros where the memory cannot be read. */
function memoryOf(pid: number, address: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  let file: number | undefined;
  try {
    file = openSync(`/proc/${pid}/mem`, 'r');
    readSync(file, bytes, 0, length, address);
  } catch {
    // The process has ended, or will not be inspected.
  } finally {
    if (file !== undefined) closeSync(file);
  }
  return bytes;
}

function linkOf(pid: number, descriptor: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
  } catch {
    return undefined;
  }
}
