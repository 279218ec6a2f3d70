// What a program runs on behalf of its caller: other commands, shell text, or code in another language.
import { afterOptions, hasOption, isOption, literal, operandsOf, optionValue, type Word } from './words.js';

export type Inner =
  /** With `isElsewhere`, it starts in another directory. */
  | { kind: 'command'; words: Word[]; isElsewhere?: boolean }
  /** A script's file, which is not read. */
  | { kind: 'file'; file: Word }
  /** Without a `source`, the text comes from standard input. */
  | { kind: 'shell' | 'code'; source: Word | undefined };

/** Each with those of its options that take a value. */
const WRAPPERS = new Map(
  Object.entries({
    builtin: '',
    bunx: '-p --package',
    busybox: '',
    chroot: '',
    command: '',
    doas: '-u -C',
    env: '-u -C --unset --chdir',
    exec: '-a',
    flock: '-w -E --timeout',
    ionice: '-c -n',
    nice: '-n --adjustment',
    nohup: '',
    npx: '-p --package',
    setsid: '',
    stdbuf: '-i -o -e',
    strace: '-o -e -p -s',
    sudo: '-u -g -C -D -p -R -T --user --group --chdir',
    taskset: '',
    time: '-f -o --format --output',
    timeout: '-s -k --signal --kill-after',
    uvx: '--from --with --python',
    xargs: '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs',
    'xvfb-run': '-n -s',
  }),
);
/** These take a duration, a file or a mask before the command. */
const WITH_OPERAND = ['timeout', 'flock', 'chroot', 'taskset'];
const RUNNER = /^(?:(?:uv|poetry|pipenv|pdm|pipx|conda) run|(?:bundle|npm|pnpm|yarn) (?:exec|dlx))$/;
const SHELL = /^(?:ba|da|z|k|a|fi)?sh$/;
const INTERPRETER = /^(?:python[\d.]*|node|perl|ruby|php)$/;
const STANDARD_INPUT = /^(?:-|\/dev\/stdin|\/dev\/fd\/0)$/;
const FROM_INPUT: Word = { value: '$INPUT', isComputed: true };

export function innerOf(program: string, args: Word[]): Inner[] {
  if (SHELL.test(program) || program === 'source' || program === '.') return ofShell(args);
  if (INTERPRETER.test(program)) return ofInterpreter(args);
  if (RUNNER.test(`${program} ${args[0]?.value}`)) {
    return [command(afterOptions(args.slice(1), '-n -p --name --with --python --project --extra --group'))];
  }
  switch (program) {
    case 'find':
      return ofFind(args);
    case 'eval':
    case 'watch':
    case 'parallel':
      return [shell(joined(afterOptions(args, '-n -j --interval --jobs')))];
    case 'awk':
    case 'gawk':
      return operandsOf(args, '-F -v').slice(0, 1).map(code);
    case 'psql':
    case 'mysql':
    case 'sqlite3':
      return [code(undefined)];
    case 'trap':
      return operandsOf(args).slice(0, 1).map(shell);
    case 'alias':
      return operandsOf(args).map((word) => shell({ ...word, value: word.value.replace(/^[^=]*=?/, '') }));
    case 'su':
    case 'script':
    case 'flock': {
      const text = optionValue(args, /^(?:-[a-z]*c|--command)$/);
      if (text) return [shell(text)];
    }
  }
  return WRAPPERS.has(program) ? ofWrapper(program, args) : [];
}

function ofWrapper(program: string, args: Word[]): Inner[] {
  const rest = afterOptions(args, WRAPPERS.get(program));
  const options = args.slice(0, args.length - rest.length);
  if (program === 'command' && hasOption(options, '-v', '-V')) return [];
  if (program === 'env' && hasOption(options, '-S', '--split-string')) {
    const line = joined(args);
    return [shell({ ...line, value: `env ${line.value.replace(/--split-string=?|-S/, '')}` })];
  }
  const start = WITH_OPERAND.includes(program) ? 1 : rest.findIndex(({ value }) => !/^(?:\w+=|-$)/.test(value));
  if (start < 0) return [];
  const words = rest.slice(start);
  const isElsewhere = /^(?:env|sudo)$/.test(program) && hasOption(options, '-C', '-D', '--chdir');
  if (program !== 'xargs') return [{ kind: 'command', words, isElsewhere }];
  const placeholder = /(?:^| )-I ?(\S+)/.exec(joined(options).value)?.[1] ?? '{}';
  return [command([...words.map((word) => filledIn(word, placeholder, FROM_INPUT)), FROM_INPUT])];
}

function ofShell(args: Word[]): Inner[] {
  const rest = afterOptions(
    args.map((word) => (/^\+[a-z]+$/i.test(word.value) ? literal(word.value.replace('+', '-')) : word)),
    '-o -O --rcfile --init-file',
  );
  const options = args.slice(0, args.length - rest.length);
  const [first] = rest;
  if (hasOption(options, '-c')) return first ? [shell(first)] : [];
  if (!first || hasOption(options, '-s') || STANDARD_INPUT.test(first.value)) return [shell(undefined)];
  return [first.value.startsWith('<(') ? shell(first) : { kind: 'file', file: first }];
}

function ofInterpreter(args: Word[]): Inner[] {
  const rest = afterOptions(args, '-W -X --require --import');
  const attached = args.slice(0, args.length - rest.length).find(({ value }) => /^(?:-[ce].*\W|--eval=)/s.test(value));
  if (attached) return [code({ ...attached, value: attached.value.replace(/^-[ce]|^--eval=/, '') })];
  const last = args[args.length - rest.length - 1]?.value ?? '';
  const [first] = rest;
  if (last === '-m') return [command(rest)];
  if (!first || STANDARD_INPUT.test(first.value)) return [code(undefined)];
  const isCode = /^(?:-[a-zA-Z]?[cepr]|--eval|--print)$/.test(last) || first.value.startsWith('<(');
  return [isCode ? code(first) : { kind: 'file', file: first }];
}

/** What `find` finds is taken to be `START/NAME` if one -name narrows the search, and otherwise `START/*`. */
function ofFind(allArgs: Word[]): Inner[] {
  const args = allArgs.filter(({ value }) => !/^-[HLP]$/.test(value));
  const firstTest = args.findIndex((word) => isOption(word) || /^[(!]$/.test(word.value));
  const starts = firstTest > 0 ? args.slice(0, firstTest) : [literal('.')];
  const firstAct = args.findIndex(({ value }) => /^-(?:delete|exec|ok)/.test(value));
  const isWidened = args.some(({ value }) => /^(?:-o|-or|-not|!|,)$/.test(value));
  const name = (isWidened ? undefined : optionValue(args.slice(0, firstAct), /^-i?name$/)?.value) ?? '*';
  const start = starts.length === 1 ? starts[0]?.value : FROM_INPUT.value;
  const found: Word = { value: `${start}/${name}`, isComputed: true };

  const inner: Inner[] = [];
  let words: Word[] | undefined;
  for (const word of args) {
    if (words && /^[;+]$/.test(word.value)) words = undefined;
    else if (words) words.push(filledIn(word, '{}', found));
    else if (word.value === '-delete') inner.push(command([literal('rm'), found]));
    else if (/^-(?:exec|ok)(?:dir)?$/.test(word.value)) {
      words = [];
      inner.push(command(words));
    }
  }
  return inner;
}

function filledIn(word: Word, placeholder: string, filling: Word): Word {
  if (word.value === placeholder) return filling;
  return word.value.includes(placeholder) ? { value: word.value, isComputed: true } : word;
}

function joined(words: Word[]): Word {
  return { value: words.map(({ value }) => value).join(' '), isComputed: words.some((word) => word.isComputed) };
}

function command(words: Word[]): Inner {
  return { kind: 'command', words };
}

function code(source: Word | undefined): Inner {
  return { kind: 'code', source };
}

function shell(source: Word | undefined): Inner {
  return { kind: 'shell', source };
}
