// What a Linux program needs in order to start: its loader and its libraries.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import { GloveboxError } from '../../host/errors.js';

/** The table of segments and the loader's name are at the start of a file, unless patchelf has moved them. */
const MAX_READ_BYTES = 65_536;
const ELF_64_LITTLE_ENDIAN = '7f454c460201';
const PT_INTERP = 3;

const OUTSIDE_MODULE = /\/usr\/(?:share\/nodejs|lib(?:64)?\/node_modules)[\w/.-]+\.js\b/g;

export interface Linking {
  /** Absent for a static program. */
  loader?: string;
  /** From the name that the program asks for to the host's file. */
  libraries: Map<string, string>;
}

export async function linkingOf(program: string, libraryPath: string | undefined): Promise<Linking> {
  const loader = await loaderOf(program);
  if (!loader) return { libraries: new Map() };
  // The loaders of glibc and musl both take this option.
  const { stdout } = await promisify(execFile)(loader, ['--list', program], { env: { LD_LIBRARY_PATH: libraryPath } });
  const found = [...stdout.matchAll(/^\s*(\S+) => (\/.*) \(0x/gm)];
  return { loader, libraries: new Map(found.map(([, name = '', path = '']) => [basename(name), path])) };
}

/**
 * Debian's and Fedora's Node abort without some modules that their library names by absolute path. Rewrites each such
 * path, in place, to one of the same length in `folder`, and returns the files to put there.
 */
export function redirectModules(library: Buffer, folder: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const { 0: path, index } of library.toString('latin1').matchAll(OUTSIDE_MODULE)) {
    if (!existsSync(path)) continue;
    const name = path.slice(folder.length + 1).replaceAll('/', '-');
    library.write(`${folder}/${name}`, index, 'latin1');
    files.set(name, path);
  }
  return files;
}

async function loaderOf(program: string): Promise<string | undefined> {
  const file = await open(program);
  const read = async (position: number | bigint, length: number | bigint) => {
    const bytes = Buffer.alloc(Math.min(Number(length), MAX_READ_BYTES));
    await file.read(bytes, 0, bytes.length, Number(position));
    return bytes;
  };
  try {
    const header = await read(0, 64);
    if (header.toString('hex', 0, 6) !== ELF_64_LITTLE_ENDIAN) {
      throw new GloveboxError(
        `${program} is not a 64-bit Linux program, so it cannot run in an image. Use one that is.`,
      );
    }
    const entryBytes = header.readUInt16LE(54);
    const table = await read(header.readBigUInt64LE(32), entryBytes * header.readUInt16LE(56));
    for (let at = 0; at < table.length; at += entryBytes) {
      if (table.readUInt32LE(at) !== PT_INTERP) continue;
      return (await read(table.readBigUInt64LE(at + 8), table.readBigUInt64LE(at + 32))).toString().split('\0')[0];
    }
    return undefined;
  } finally {
    await file.close();
  }
}
