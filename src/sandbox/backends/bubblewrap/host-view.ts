// The parts of the host that a sandbox may read. Each keeps its path, and the links that lead to it are made again.
import { readdirSync } from 'node:fs';
import { contains } from '../../../host/folders.js';
import { passesThrough, type Route, routeTo } from '../../../host/programs.js';
import type { Mount } from '../../mounts/mounts.js';

/** The sandbox has its own of these. */
const NOT_FROM_HOST = /^\/((proc|sys|dev|run\/glovebox)(\/|$)|(tmp|var|var\/tmp|run|etc|home)?$)/;

export class HostView {
  #shown = new Set<string>();
  #links = new Map<string, string>();
  #masks: Mount[] = [];
  #workspace: string;
  #hidden: string[];

  /** `hidden` are real paths, such as the home folder, that are never shown whole. */
  constructor(workspace: string, hidden: string[]) {
    this.#workspace = workspace;
    this.#hidden = hidden;
  }

  /** The real path, unless it is missing or an agent could have chosen where it leads. */
  resolve(path: string): string | undefined {
    const route = routeTo(path);
    if (!route || passesThrough(route, this.#workspace) || NOT_FROM_HOST.test(route.real)) return undefined;
    this.addLinks(route);
    return route.real;
  }

  addLinks({ links }: Route): void {
    for (const { path, target } of links) {
      if (!contains(this.#workspace, path) && !NOT_FROM_HOST.test(path)) this.#links.set(path, target);
    }
  }

  show(path: string): void {
    const real = this.resolve(path);
    if (real && !this.#hidden.some((hidden) => contains(real, hidden))) this.#shown.add(real);
  }

  /** Shows a folder that programs need, even if something hidden lies in it, which is then covered. */
  showSystem(path: string): void {
    const real = this.resolve(path);
    if (real) this.#shown.add(real);
  }

  /** Covers a file, if it is there and shown, with other text. */
  mask(path: string, text = ''): void {
    const real = routeTo(path)?.real;
    if (real && this.isShown(real)) this.#masks.push({ kind: 'text', path: real, text });
  }

  isShown(real: string): boolean {
    return this.#holders(real).length > 0;
  }

  mounts(): Mount[] {
    const outermost = [...this.#shown].filter((path) => this.#holders(path).length === 1);
    const links = [...this.#links].filter(([path]) => !this.isShown(path));
    const covered = this.#hidden.filter((path) => this.#shown.has(path) === false && this.#liesInShown(path));
    return [
      ...outermost.map((path): Mount => ({ kind: 'read-only', path })),
      ...links.map(([path, target]): Mount => ({ kind: 'link', path, target })),
      ...covered.map((path): Mount => (namesIn(path) ? { kind: 'empty', path } : { kind: 'text', path, text: '' })),
      ...this.#masks,
    ];
  }

  /** The shown folders through which `real` can be seen. */
  #holders(real: string): string[] {
    const holders: string[] = [];
    for (let path = real; path !== ''; path = path.slice(0, path.lastIndexOf('/'))) {
      if (this.#shown.has(path)) holders.push(path);
      else if (this.#hidden.includes(path)) break;
    }
    return holders;
  }

  #liesInShown(path: string): boolean {
    return this.isShown(path.slice(0, path.lastIndexOf('/')));
  }
}

/** Undefined unless it is a folder that can be read. */
export function namesIn(folder: string): string[] | undefined {
  try {
    return readdirSync(folder);
  } catch {
    return undefined;
  }
}
