// A score depends on the words of its prompt, so a change to them must be seen in review.
import { expect, test } from 'vitest';
import { jsonLines, PROBLEMS } from '../../../test/support/evaluation.js';
import { scratch } from '../../../test/support/scratch.js';
import { openSource } from '../data/source.js';
import { openScratch } from '../scratch.js';
import { BENCHMARKS } from './benchmarks.js';
import { isRightAnswer } from './webarena/rules.js';

/** Harbor adds no words to a task's own. MiniWoB's goal comes from a page: see test/integration/miniwob.test.ts. */
const ELSEWHERE = ['harbor', 'miniwob'];

const ISSUE = {
  ...{ instance_id: 'sympy__sympy-1', repo: 'sympy/sympy', version: '1.12', base_commit: 'abcdef0' },
  ...{ problem_statement: 'THE ISSUE', patch: 'HIDDEN', test_patch: 'HIDDEN', FAIL_TO_PASS: [], PASS_TO_PASS: [] },
};
const PAGE_TASK = {
  ...{ task_id: 1, intent: 'THE INTENT', start_url: '__SHOPPING__' },
  eval: { eval_types: ['string_match'], reference_answers: { exact_match: 'HIDDEN' } },
};
const CHOICES = Object.fromEntries([1, 2, 3].map((number) => [`Incorrect Answer ${number}`, `WRONG ${number}`]));
const EXERCISE = 'exercises/python/exercises/practice/twice';
const FILES = {
  [`${EXERCISE}/.docs/instructions.md`]: 'THE EXERCISE',
  [`${EXERCISE}/.meta/config.json`]: '{"files": {"solution": ["a.py"], "test": ["t.py"], "example": [".meta/e.py"]}}',
  ...Object.fromEntries(['.meta/e.py', 'a.py', 't.py'].map((name) => [`${EXERCISE}/${name}`, 'HIDDEN'])),
  'torchhub_api.jsonl': jsonLines([{ api_call: 'HIDDEN', domain: 'Sound' }]),
};

/** A benchmark, its one record or its folder, and its options. A value that starts with ./ is a path. */
const CASES: [string, object | string, Record<string, string>?][] = [
  ['humanevalfix', PROBLEMS[0]],
  ['swe-bench', ISSUE],
  ['swe-bench-lite', ISSUE, { checkout: './' }],
  ['swe-bench-verified', ISSUE, { checkout: './', setup: 'make' }],
  ['repository', { ...ISSUE, test_command: 'make test' }, { checkout: './' }],
  ['aider-polyglot', 'exercises'],
  [
    'biocoder',
    {
      ...{ test_case_id: 'a', language: 'Python', repository: 'lab/genes', filePath: 'count.py' },
      ...{ lineStart: 2, lineEnd: 3, signature: 'def gc(bases)', promptSummaryOnly: 'THE SUMMARY' },
      ...{ contextCode: 'HIDDEN', goldenCode: 'HIDDEN' },
    },
  ],
  [
    'ml-bench',
    {
      ...{ id: 0, github: 'https://example.com/lab/net', github_id: 2, path: './examples' },
      ...{ instruction: 'THE REQUEST', prefix_code: 'THE PREPARATION', output: 'HIDDEN' },
    },
  ],
  [
    'bird',
    { question_id: 1, db_id: 'shop', question: 'THE QUESTION', evidence: 'THE EVIDENCE', SQL: 'HIDDEN' },
    { databases: './databases' },
  ],
  [
    'gorilla',
    { question: { question_id: 1, text: 'THE REQUEST' }, reference: { api_call: 'HIDDEN', api_data: { domain: '' } } },
    { apis: './torchhub_api.jsonl' },
  ],
  ['toolqa', { qid: 'easy-0', question: 'THE QUESTION', answer: 'HIDDEN' }, { corpora: './', tools: './' }],
  ['webarena', PAGE_TASK, { shopping: 'http://shop.test' }],
  ['gaia', { task_id: 'a', Question: 'THE QUESTION', file_name: 'bill.txt', 'Final answer': 'HIDDEN' }],
  ['gpqa', { Question: 'THE QUESTION', 'Correct Answer': 'RIGHT', ...CHOICES }],
  ['agentbench-os', { description: 'THE TASK', evaluation: { match: 'HIDDEN' } }],
  ['mint', { id: 0, prompt: 'THE PROBLEM', reference: 'HIDDEN' }],
  ['entity-deduction', { text: 'HIDDEN' }],
  ['proofwriter', { id: 'p', context: 'THE FACTS', question: 'THE CLAIM', options: ['A) True'], answer: 'A' }],
];

test('every benchmark has a case', () => {
  expect([...CASES.map(([name]) => name), ...ELSEWHERE].sort()).toEqual(Object.keys(BENCHMARKS).sort());
});

test('the prompts, as the agent and the judge see them', async () => {
  const box = scratch(FILES);
  box.sh(`git init -q; mkdir -p databases/shop
    python3 -c "import sqlite3; sqlite3.connect('databases/shop/shop.sqlite').execute('CREATE TABLE tea (name)')"`);
  const volumes = [`${box.path('databases/shop')}:/database:ro`];
  await using place = await openScratch({ sandbox: { volumes } }, { env: box.env });
  const sections: string[] = [];
  const judge = (name: string) => async (question) => {
    sections.push(`## ${name}, to the judge\n${question.system}\n${question.messages[0].text}`);
    return 'No';
  };

  for (const [name, data, given = {}] of CASES) {
    box.write('data.jsonl', jsonLines([data]));
    const options = Object.entries(given).map(([key, value]) => [
      key,
      value.startsWith('./') ? box.path(value) : value,
    ]);
    const path = box.path(typeof data === 'string' ? data : 'data.jsonl');
    const source = openSource({ data: path, options: Object.fromEntries(options) }, box.env);
    const { default: benchmark } = await BENCHMARKS[name].load();
    const task = await benchmark.task((await benchmark.load(source))[0], source);
    const trial = { sandbox: place.sandbox, events: [], turns: 1, reply: 'Is it red?', said: '', ask: judge(name) };
    const instruction = await task.instruct(trial);
    expect(instruction, name).not.toContain('HIDDEN');
    sections.push(`## ${name}\n${instruction.replaceAll(place.workspace, '/workspace')}`);
    if (['mint', 'entity-deduction'].includes(name)) sections.push(`## ${name}, in turn\n${await task.respond(trial)}`);
  }
  for (const fuzzy_match of [['THE REFERENCE'], 'N/A']) {
    const problem = { ...PAGE_TASK, eval: { reference_answers: { fuzzy_match }, string_note: 'THE REASON' } };
    await isRightAnswer('THE ANSWER', problem, judge('webarena'));
  }
  await expect(`${sections.join('\n\n')}\n`).toMatchFileSnapshot('prompts.snapshot.txt');
});
