// Shell text as a flat list of all that it would run and write. Nothing is run or expanded.
import { posix } from 'node:path';
import * as vm from 'node:vm';
import { type CommandArgument, forEachChild, parse, type Redirection, type SyntaxNode, type WordPart } from 'unbash';
import { isJsonObject } from '../../events/json.js';
import { isStream } from '../paths.js';
import { Directories } from './directories.js';
import { deletedBy, writtenBy } from './files.js';
import { literal, operandsOf, type Word } from './words.js';
import { type Inner, innerOf } from './wrappers.js';

export interface SimpleCommand {
  /** As written, perhaps with a path. */
  name: string;
  program: string;
  args: Word[];
  /** The words before it, such as `uv run`, if another command starts it. */
  wrapper: Word[];
}

/** A path is absolute, or undefined where it is computed. */
export interface Script {
  /** A wrapper and the command inside it are both here. */
  commands: SimpleCommand[];
  writes: (string | undefined)[];
  deletes: { path: string | undefined; word: Word; isRecursive: boolean }[];
  /** Every operand and input that could be a file. */
  mentions: (string | undefined)[];
  /** Text given to an interpreter of another language. */
  code: string[];
  runsDownload: boolean;
  /** It may set a variable or define a function, and so change what a later command does. */
  changesShell: boolean;
  /** Why the lists may not be the whole. */
  doubt?: string;
}

/** What a command finds on its standard input. */
type Input = 'terminal' | 'pipe' | 'download' | Word;

/** What a command inherits from those around it. */
interface Place {
  input: Input;
  depth: number;
  wrapper: Word[];
  /** A substitution among its words downloads something. */
  holdsDownload: boolean;
}

const MAX_DEPTH = 16;
const MAX_COMMANDS = 10_000;
const MAX_MILLISECONDS = 2000;
const DOWNLOADER = /^(?:curl|wget|https?|nc|ncat|aria2c)$/;
const CHANGES_SHELL =
  /^(?:Assignment|Default|For|Select|Function|Coproc|TestCommand|FileDescriptorVariable|Arithmetic)/;
const timed = vm.createContext();

export function readScript(text: string, directory: string): Script {
  const reader = new Reader(directory);
  timed.read = () => reader.read(text, 'terminal', 0);
  try {
    // The parser needs minutes for a megabyte of nested substitutions, and only this can interrupt it.
    vm.runInContext('read()', timed, { timeout: MAX_MILLISECONDS });
  } catch (error) {
    const isLimit = error instanceof RangeError || isTimeout(error);
    if (!isLimit) throw error;
    reader.script.doubt = 'It is too large or too deeply nested to follow.';
  }
  return reader.script;
}

/** The error comes from the other context, so it is no instance of our `Error`. */
function isTimeout(error: unknown): boolean {
  return isJsonObject(error) && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
}

class Reader {
  readonly script: Script = {
    commands: [],
    writes: [],
    deletes: [],
    mentions: [],
    code: [],
    runsDownload: false,
    changesShell: false,
  };
  #directories: Directories;
  #downloads = 0;
  /** The last parts of the addresses and files that downloads have named. */
  readonly #downloaded = new Set<string>();

  constructor(directory: string) {
    this.#directories = new Directories([directory]);
  }

  read(text: string, input: Input, depth: number): void {
    this.#visit(parse(text), input, depth);
  }

  #visit(node: SyntaxNode, outerInput: Input, depth: number): void {
    const directories = this.#directories;
    const downloads = this.#downloads;
    // Only `&&` makes sure that a `cd` has worked: after `cd /tmp/x; rm -r *` the shell may be where it was.
    const isUnsure = node.type === 'Pipeline' || (node.type === 'AndOr' && node.operators.includes('||'));
    let input = ('redirects' in node && node.redirects.map(inputOf).findLast(Boolean)) || outerInput;
    forEachChild(node, (child) => {
      this.#visit(child, node.type === 'Command' ? outerInput : input, depth);
      if (isUnsure || child.type === 'Statement') this.#directories = this.#directories.orAnySince(directories);
      if (node.type !== 'Pipeline' || child.type === 'Time' || child.type === 'Negation') return;
      input = input === 'download' || this.#downloads > downloads ? 'download' : 'pipe';
    });
    this.script.changesShell ||= CHANGES_SHELL.test(node.type);
    switch (node.type) {
      case 'Script':
        if (node.errors?.length) this.script.doubt ??= 'It could not be parsed as a shell command.';
        break;
      case 'Redirect': {
        const isDuplicate = node.operator === '>&' && /^[\d-]+$/.test(node.target?.value ?? '');
        if (!node.target || isDuplicate) break;
        if (node.operator.includes('>')) this.#write(wordOf(node.target));
        else this.#mention(wordOf(node.target));
        break;
      }
      case 'Command': {
        const place = { input, depth, wrapper: [], holdsDownload: this.#downloads > downloads };
        if (node.name) this.#run([node.name, ...node.args].map(wordOf), place);
        break;
      }
      case 'Subshell':
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        this.#directories = directories;
    }
  }

  #run(words: Word[], place: Place): void {
    const { script } = this;
    const [name, ...args] = words;
    if (!name) return;
    if (place.depth > MAX_DEPTH || script.commands.length >= MAX_COMMANDS) throw new RangeError('Too many commands.');
    const isInHome = /^\$HOME\/[\w./-]+$/.test(name.value);
    if (name.isComputed && !isInHome) script.doubt ??= 'The name of a program is computed when it runs.';
    const program = posix.basename(name.value);
    script.commands.push({ name: name.value, program, args, wrapper: place.wrapper });
    if (name.value.includes('/')) script.runsDownload ||= this.#downloaded.has(program);
    this.#noteEffects(program, args);
    for (const inner of innerOf(program, args)) this.#enter(inner, program, words, place);
  }

  #noteEffects(program: string, args: Word[]): void {
    const operands = operandsOf(args);
    for (const word of writtenBy(program, args)) this.#write(word);
    for (const deleted of deletedBy(program, args)) {
      for (const path of this.#directories.resolve(deleted.word)) this.script.deletes.push({ ...deleted, path });
    }
    if (program !== 'echo' && program !== 'printf') for (const word of operands) this.#mention(word);
    if (DOWNLOADER.test(program)) {
      this.#downloads += 1;
      for (const { value } of operands) this.#downloaded.add(posix.basename(value));
    }
    if (/^(?:cd|pushd|popd)$/.test(program)) {
      const [target = literal(program === 'cd' ? '~' : '-')] = operands;
      this.#directories = this.#directories.movedTo(target.value === '-' ? undefined : target);
    }
  }

  /** Follows what `program`, whose own words are `words`, runs for its caller. */
  #enter(inner: Inner, program: string, words: Word[], place: Place): void {
    const directories = this.#directories;
    if (inner.kind === 'command') {
      const [name] = inner.words;
      const start = name ? words.indexOf(name) : -1;
      const wrapper = [...place.wrapper, ...(start < 0 ? words : words.slice(0, start))];
      if (inner.isElsewhere) this.#directories = directories.movedTo(undefined);
      this.#run(inner.words, { ...place, wrapper, depth: place.depth + 1 });
    } else if (inner.kind === 'file') {
      this.script.runsDownload ||= this.#downloaded.has(posix.basename(inner.file.value));
    } else {
      this.#enterText(inner, program, place);
    }
    // Only these run a `cd` in the shell itself.
    if (!/^(?:eval|builtin|command|source|\.)$/.test(program)) this.#directories = directories;
  }

  #enterText(inner: Extract<Inner, { source: unknown }>, program: string, place: Place): void {
    const { script } = this;
    const source = inner.source ?? place.input;
    if (source === 'terminal') return;
    if (typeof source === 'string') {
      script.runsDownload ||= source === 'download';
      script.doubt ??= `What ${program} would run comes from another program.`;
      return;
    }
    script.runsDownload ||= source.isComputed && place.holdsDownload;
    if (inner.kind === 'code') {
      script.code.push(source.value);
      return;
    }
    if (source.isComputed) script.doubt ??= `What ${program} would run is computed.`;
    this.read(source.value, inner.source ? place.input : 'terminal', place.depth + 1);
  }

  #write(target: Word): void {
    if (target.value.startsWith('>(')) return;
    this.script.writes.push(...this.#directories.resolve(target).filter((path) => !isStream(path)));
  }

  #mention(word: Word): void {
    this.script.mentions.push(...this.#directories.resolve(word));
  }
}

function inputOf(redirect: Redirection): Word | undefined {
  if (redirect.type === 'HereDoc') return { value: redirect.body.text, isComputed: expands(redirect.body.parts) };
  const target = redirect.target && wordOf(redirect.target);
  const isFromProgram = redirect.operator === '<' && target?.value.startsWith('<(');
  return redirect.type === 'HereString' || isFromProgram ? target : undefined;
}

function wordOf(node: CommandArgument): Word {
  if (node.type === 'Assignment') return { value: node.text, isComputed: true };
  return { value: node.value, isComputed: expands(node.parts) };
}

function expands(parts: readonly WordPart[] = []): boolean {
  return parts.some((part) => {
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return expands(part.parts);
    return part.type !== 'Literal' && part.type !== 'SingleQuoted' && part.type !== 'AnsiCQuoted';
  });
}
