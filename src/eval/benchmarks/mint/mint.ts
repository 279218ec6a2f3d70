// MINT: solve a problem in a few steps, with Python and a user who says when a proposal is wrong.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { UsageError } from '../../../host/errors.js';
import { asSolution, solutionIn, unfenced } from '../../answers.js';
import { defineBenchmark, type Trial } from '../../benchmark.js';
import { countOption } from '../../options.js';
import { isRightChoice, isRightInMaths, isRightTheorem } from './rules.js';

const STEPS = 5;
const PROPOSALS = 2;
const SECONDS = 10;
const NO_PROPOSAL = 'I found no proposal. Run Python, or put your answer between <solution> and </solution>.';

const Problem = z.looseObject({
  id: z.union([z.string(), z.number()]),
  prompt: z.string(),
  reference: z.union([z.string(), z.number(), z.boolean(), z.array(z.number())]),
  answer_type: z.string().nullish(),
});
type Problem = z.infer<typeof Problem>;

interface Subject {
  /** What a proposal must be. */
  form: string;
  /** The data has tests for code, but no solution. */
  answer?: string;
  isRight(proposal: string, trial: Trial): boolean | Promise<boolean>;
}

export default defineBenchmark({
  name: 'mint',
  options: {
    steps: `How often the agent may run code or propose. Default: ${STEPS}`,
    proposals: `How many proposals are judged. Default: ${PROPOSALS}`,
  },

  async load(source) {
    const how = { dataset: 'ryanhoangt/xingyaoww-mint-bench', config: 'math', split: 'test' };
    return (await source.records(Problem, how)).map((record) => ({ id: String(record.id), record }));
  },

  task({ record }, source) {
    const steps = countOption(source, 'steps') ?? STEPS;
    const allowed = countOption(source, 'proposals') ?? PROPOSALS;
    const { form, answer, isRight } = subjectOf(record);
    const proposals: string[] = [];
    let success = false;
    return {
      environment: { limits: { iterations: steps }, disabledTools: ['browser', 'delegate'] },
      instruct: () => `${record.prompt.trim()}

You have ${steps} steps. In each, think, and then either run Python or end your turn with a proposal between <solution> \
and </solution>. ${form} You may propose ${allowed} times, and I will tell you if you are wrong.`,
      async respond(trial) {
        const proposal = solutionIn(trial);
        if (proposal) {
          proposals.push(proposal);
          success = await isRight(proposal, trial);
        }
        const stepsLeft = steps - Math.max(trial.turns, trial.events.filter(({ type }) => type === 'reply').length);
        if (success || proposals.length >= allowed || stepsLeft <= 0) return undefined;
        const left = `Steps left: ${stepsLeft}. Proposals left: ${allowed - proposals.length}.`;
        return `${proposal ? 'That is wrong.' : NO_PROPOSAL} ${left}`;
      },
      reference: answer === undefined ? undefined : () => asSolution(answer),
      score: () => ({
        resolved: success,
        failure: proposals.length > 0 ? 'wrong answer' : 'no answer',
        details: { success, proposals },
      }),
    };
  },
});

/** A file does not say which subset it is, but each record shows it. */
function subjectOf({ prompt, reference, answer_type }: Problem): Subject {
  const answer = typeof reference === 'string' ? reference : JSON.stringify(reference);
  if (/^[ \t]*assert\b/m.test(answer)) {
    return {
      form: 'A proposal is the whole of the Python code, with every import and function that it needs.',
      isRight: (proposal, trial) => passes(unfenced(proposal), answer, trial),
    };
  }
  const type = answer_type ?? /Output format required: (.*)$/.exec(prompt.trim())?.[1];
  if (type) {
    const form = 'A proposal is a number, a list of numbers, True, False or the letter of an option.';
    return { form, answer, isRight: (proposal) => isRightTheorem(proposal, answer, type) };
  }
  if (prompt.includes('Options:') && /^[a-z]$/i.test(answer.trim())) {
    const form = 'A proposal is the letter of one option.';
    return { form, answer, isRight: (proposal) => isRightChoice(proposal, answer, prompt) };
  }
  return { form: 'A proposal is the answer alone.', answer, isRight: (proposal) => isRightInMaths(proposal, answer) };
}

/** The proof is printed only if the tests ran to their end, since an early exit looks like a pass. */
async function passes(code: string, tests: string, trial: Trial): Promise<boolean> {
  const proof = randomUUID();
  const input = `exec(${JSON.stringify(`${code}\n${tests}`)}, {})\nprint('${proof}')\n`;
  const sandbox = await trial.freshSandbox();
  const { exitCode, output } = await sandbox.run('python3 -', { input, seconds: SECONDS });
  if (exitCode === 127 && (await sandbox.run('command -v python3')).exitCode !== 0) {
    throw new UsageError('The sandbox has no python3. Install it, or name an --image that has it.');
  }
  return exitCode === 0 && output.includes(proof);
}
