import { dirname } from 'node:path';
import { GloveboxError } from '../../host/errors.js';
import { findProgram } from '../../host/programs.js';
import type { ServiceSpec } from '../backend.js';

/** The host's programs for a service, its shell among them, and a PATH of their folders alone. */
export function servicePrograms(spec: ServiceSpec): { shell: string; programs: string[]; PATH: string } {
  const hostEnv = { PATH: `${spec.hostEnv.PATH ?? ''}:/usr/local/bin:/usr/bin:/bin` };
  const find = (name: string): string => {
    const program = findProgram(name, hostEnv, spec.workspace);
    if (program) return program;
    throw new GloveboxError(`No ${name} program is on PATH. Install ${name} with your package manager.`);
  };
  const programs = spec.programs.map(find);
  const shell = find('sh');
  programs.push(shell);
  const folders = new Set([...programs.map((program) => dirname(program)), '/usr/bin', '/bin']);
  return { shell, programs, PATH: [...folders].join(':') };
}
