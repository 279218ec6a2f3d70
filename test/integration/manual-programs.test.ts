// The manual's TypeScript examples, run against the built package and a scripted model.
import { test } from 'vitest';
import { runExample } from '../support/manual/examples.js';
import { BLOCKS } from '../support/manual/pages.js';

/** These are only type-checked. */
const NEEDS_MORE = {
  'docker(': 'an engine and a registry',
  'hosted(': 'a service that rents out machines',
  'AcpAgent(': "another maker's agent",
  'evaluate(': 'a data set',
  'mcpServers:': 'an MCP server',
  'startAttempts(': 'a second provider',
};
const runnable = BLOCKS.filter(
  ({ language, code }) => language === 'ts' && !Object.keys(NEEDS_MORE).some((mark) => code.includes(mark)),
);

test.each(runnable)('$place', ({ code }) => runExample(code));
