// Shell text as a flat list of all that it would run and write. Nothing is run or expanded.
import { posix } from 'node:path';
import { runInNewContext } from 'node:vm';
import { type CommandArgument, forEachChild, parse, type Redirection, type SyntaxNode, type WordPart } from 'unbash';
import { isJsonObject } from '../../events/json.js';
import { isStream, resolvePath } from '../paths.js';
import { hasOption, literal, operandsOf, type Word } from './words.js';
import { innerOf } from './wrappers.js';

export interface SimpleCommand {
  /** As written, perhaps with a path. */
  name: string;
  program: string;
  args: Word[];
  /** Undefined after a `cd` whose target is computed. */
  directory: string | undefined;
}

export interface Script {
  /** A wrapper and the command inside it are both here. */
  commands: SimpleCommand[];
  /** Files that it is seen to write, undefined where the path is computed. */
  writes: (string | undefined)[];
  /** Text given to an interpreter of another language. */
  code: string[];
  runsDownload: boolean;
  setsVariables: boolean;
  /** Why the lists may not be the whole. */
  doubt?: string;
}

/** What a command finds on its standard input. */
type Input = 'terminal' | 'pipe' | 'download' | Word;

const MAX_DEPTH = 16;
const MAX_COMMANDS = 10_000;
const MAX_MILLISECONDS = 2000;
const DOWNLOADER = /^(?:curl|wget|https?|nc|ncat|aria2c)$/;

export function readScript(text: string, directory: string): Script {
  const reader = new Reader(directory);
  try {
    // The parser needs minutes for a megabyte of nested substitutions, and only this can interrupt it.
    runInNewContext('read()', { read: () => reader.read(text, 'terminal', 0) }, { timeout: MAX_MILLISECONDS });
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
  readonly script: Script = { commands: [], writes: [], code: [], runsDownload: false, setsVariables: false };
  #directory: string | undefined;
  #downloads = 0;

  constructor(directory: string) {
    this.#directory = directory;
  }

  read(text: string, input: Input, depth: number): void {
    this.#visit(parse(text), input, depth);
  }

  #visit(node: SyntaxNode, outerInput: Input, depth: number): void {
    const directory = this.#directory;
    const downloads = this.#downloads;
    let input = ('redirects' in node && node.redirects.map(inputOf).findLast(Boolean)) || outerInput;
    forEachChild(node, (child) => {
      this.#visit(child, node.type === 'Command' ? outerInput : input, depth);
      if (node.type !== 'Pipeline' || child.type === 'Time' || child.type === 'Negation') return;
      input = input === 'download' || this.#downloads > downloads ? 'download' : 'pipe';
    });
    switch (node.type) {
      case 'Script':
        if (node.errors?.length) this.script.doubt ??= 'It could not be parsed as a shell command.';
        break;
      case 'Assignment':
        this.script.setsVariables = true;
        break;
      case 'Redirect': {
        const isDuplicate = node.operator === '>&' && /^[\d-]+$/.test(node.target?.value ?? '');
        if (node.target && node.operator.includes('>') && !isDuplicate) this.#write(wordOf(node.target));
        break;
      }
      case 'Command':
        if (node.name) this.#run([node.name, ...node.args].map(wordOf), input, depth, this.#downloads > downloads);
        break;
      case 'Subshell':
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        this.#directory = directory;
    }
  }

  /** `holdsDownload`: a substitution among the words downloads something. */
  #run([name, ...args]: Word[], input: Input, depth: number, holdsDownload: boolean): void {
    const { script } = this;
    if (!name) return;
    if (depth > MAX_DEPTH || script.commands.length >= MAX_COMMANDS) throw new RangeError('Too many commands.');
    if (name.isComputed) script.doubt ??= 'The name of a program is computed when it runs.';
    const program = posix.basename(name.value);
    script.commands.push({ name: name.value, program, args, directory: this.#directory });
    if (DOWNLOADER.test(program)) this.#downloads += 1;
    for (const target of writtenBy(program, args)) this.#write(target);
    if (/^(?:cd|pushd|popd)$/.test(program)) {
      const [target = literal(program === 'cd' ? '~' : '-')] = operandsOf(args);
      this.#directory = target.value === '-' ? undefined : resolvePath(target, this.#directory);
    }

    const directory = this.#directory;
    for (const inner of innerOf(program, args)) {
      if (inner.kind === 'command') {
        this.#run(inner.words, input, depth + 1, holdsDownload);
        continue;
      }
      const source = inner.source ?? input;
      if (source === 'terminal') continue;
      if (typeof source === 'string') {
        script.runsDownload ||= source === 'download';
        script.doubt ??= `What ${program} would run comes from another program.`;
        continue;
      }
      script.runsDownload ||= source.isComputed && holdsDownload;
      if (inner.kind === 'code') {
        script.code.push(source.value);
        continue;
      }
      if (source.isComputed) script.doubt ??= `What ${program} would run is computed.`;
      this.read(source.value, inner.source ? input : 'terminal', depth + 1);
      if (program !== 'eval') this.#directory = directory;
    }
  }

  #write(target: Word): void {
    const path = resolvePath(target, this.#directory);
    if (!isStream(path) && !target.value.startsWith('>(')) this.script.writes.push(path);
  }
}

function writtenBy(program: string, args: Word[]): Word[] {
  switch (program) {
    case 'tee':
    case 'mv':
    case 'truncate':
      return operandsOf(args);
    case 'cp':
    case 'ln':
    case 'install':
      return operandsOf(args).slice(-1);
    case 'sed':
      return hasOption(args, '-i', '--in-place') ? operandsOf(args).slice(1) : [];
    case 'dd':
      return args
        .filter(({ value }) => value.startsWith('of='))
        .map((word) => ({ ...word, value: word.value.slice(3) }));
    default:
      return [];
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
