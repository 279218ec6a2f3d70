// How each project is installed and tested, as in the official harness. Records that carry an `eval_script` need
// only the parser.
import { posixQuote } from '../../../protocol/quote.js';
import { PARSERS, type Parser } from './logs.js';

export interface Project {
  parser: Parser;
  /** Shell lines that come before the install. */
  before: string[];
  install: string;
  /** The names of the test files follow it. */
  test: string;
}

export const TEST_SECONDS = 1800;

const EDITABLE = 'python -m pip install -e .';
const UTF8 = 'export LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8';

function django(version: string): Partial<Project> {
  const major = Number.parseInt(version, 10);
  const test = `./tests/runtests.py --verbosity 2${version === '1.9' ? '' : ' --settings=test_sqlite --parallel 1'}`;
  const project = { parser: PARSERS.django, test };
  if (major >= 4) return project;
  if (major === 3)
    return { ...project, before: ["sed -i '/en_US.UTF-8/s/^# //g' /etc/locale.gen && locale-gen", UTF8] };
  const before = /^1\.[456]$/.test(version) ? [] : [`${UTF8} PYTHONIOENCODING=utf8`];
  return { ...project, before, install: 'python setup.py install' };
}

function matplotlibInstall(version: string): string {
  if (/^[12]\./.test(version)) return 'python setup.py build; python setup.py install';
  return /^3\.[89]$/.test(version) ? 'python -m pip install --no-build-isolation -e ".[dev]"' : EDITABLE;
}

/** What differs from pytest and an editable install. The last six are the `dev` split's. */
const PROJECTS = new Map<string, (version: string) => Partial<Project>>(
  Object.entries({
    'astropy/astropy': (version: string) => ({
      parser: PARSERS.pytest_v2,
      install: `${EDITABLE}[test] --verbose`,
      test: /^[01]\./.test(version) ? 'pytest -rA -vv -o console_output_style=classic --tb=no' : 'pytest -rA',
    }),
    'django/django': django,
    'matplotlib/matplotlib': (version: string) => ({ parser: PARSERS.matplotlib, install: matplotlibInstall(version) }),
    'mwaskom/seaborn': (version: string) => ({
      parser: PARSERS.seaborn,
      install: version === '0.11' ? EDITABLE : `${EDITABLE}[dev]`,
      test: 'pytest --no-header -rA',
    }),
    'pallets/flask': () => ({}),
    'psf/requests': () => ({ parser: PARSERS.pytest_options, install: 'python -m pip install .' }),
    'pydata/xarray': () => ({}),
    'pylint-dev/pylint': () => ({ parser: PARSERS.pytest_options }),
    'pytest-dev/pytest': () => ({}),
    'scikit-learn/scikit-learn': () => ({
      parser: PARSERS.pytest_v2,
      install: 'python -m pip install -v --no-use-pep517 --no-build-isolation -e .',
    }),
    'sphinx-doc/sphinx': () => ({
      parser: PARSERS.pytest_v2,
      install: `${EDITABLE}[test]`,
      test: 'tox --current-env -epy39 -v --',
    }),
    'sympy/sympy': () => ({
      parser: PARSERS.sympy,
      test: "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose",
    }),
    'marshmallow-code/marshmallow': () => ({ install: `${EDITABLE}[dev]` }),
    'pvlib/pvlib-python': () => ({ install: `${EDITABLE}[all]` }),
    'pydicom/pydicom': () => ({ parser: PARSERS.pytest_options }),
    'pylint-dev/astroid': () => ({}),
    'pyvista/pyvista': () => ({}),
    'sqlfluff/sqlfluff': () => ({}),
  }),
);

export const REPOSITORIES = [...PROJECTS.keys()];

export function projectOf({ repo, version }: { repo: string; version: string }): Project {
  return {
    parser: PARSERS.pytest,
    before: [],
    install: EDITABLE,
    test: 'pytest -rA',
    ...PROJECTS.get(repo)?.(version),
  };
}

const DATA_FILE = /(csv|\.(json|png|txt|md|jpe?g|pkl|ya?ml|toml))$/;

/** What the test command is given: the files that the test patch touches, or for Django their modules. */
export function testTargets(repo: string, testPatch: string): string[] {
  const files = [...testPatch.matchAll(/^diff --git a\/.* b\/(.*)$/gm)]
    .map(([, path = '']) => path)
    .filter((path) => !DATA_FILE.test(path));
  if (repo !== 'django/django') return files;
  return files.map((path) => path.replace(/^tests\/|\.py$/g, '').replaceAll('/', '.'));
}

export function testCommand(record: { repo: string; version: string; test_patch: string }): string {
  return [projectOf(record).test, ...testTargets(record.repo, record.test_patch).map(posixQuote)].join(' ');
}
