// Where the shell may be at one point of a script. Any `cd` may fail, so there can be several answers.
import { resolvePath } from '../paths.js';
import type { Word } from './words.js';

/** Each relative `cd` can double them. Past this many the directory counts as unknown. */
const MAX_DIRECTORIES = 16;

export class Directories {
  /** Undefined stands for one that is only known when the script runs. */
  readonly #paths: (string | undefined)[];
  readonly #earlier: Directories | undefined;

  constructor(paths: (string | undefined)[], earlier?: Directories) {
    const distinct = [...new Set(paths)];
    this.#paths = distinct.length > MAX_DIRECTORIES ? [undefined] : distinct;
    this.#earlier = earlier;
  }

  /** Every path that the word may mean. */
  resolve(word: Word): (string | undefined)[] {
    return [...new Set(this.#paths.map((directory) => resolvePath(word, directory)))];
  }

  /** After a `cd` that has worked. */
  movedTo(target: Word | undefined): Directories {
    return new Directories(target ? this.resolve(target) : [undefined], this);
  }

  /** If any of the moves since `start` may have failed. */
  orAnySince(start: Directories): Directories {
    if (this === start) return this;
    const paths = [...start.#paths];
    for (let step: Directories | undefined = this; step && step !== start; step = step.#earlier) {
      paths.push(...step.#paths);
    }
    return new Directories(paths, start);
  }
}
