// Files to start from.
import type { Template } from '../../api/automations.js';

const REPOSITORY = `repository: https://github.com/your-team/your-project
# token: FORGE_TOKEN  # the name of a stored secret, if GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN is not the one`;

const WEBHOOK = '  # webhook: { secret: WEBHOOK_SECRET }  # without it, the forge is polled every minute';

export const TEMPLATES: readonly Template[] = [
  {
    name: 'dependency-update',
    title: 'Update dependencies',
    summary: 'Every Monday night, opens a pull request with the updates that keep the tests green.',
    source: `name: dependency-update
on:
  schedule: '0 3 * * 1'
  timezone: UTC
  events: [review, check-failed]
${WEBHOOK}
${REPOSITORY}
task: |
  Update the dependencies to their newest compatible versions, with the project's own package manager.
  Mend what an update breaks. Leave out one that needs a large change, and say why.
  List each package that you updated, with its old and its new version.
verify: npm test
max-budget: 3
max-time: 1h
daily-budget: 10
`,
  },
  {
    name: 'issue-triage',
    title: 'Triage new issues',
    summary: 'Reads each new issue against the code, then comments and labels. It pushes nothing.',
    source: `name: issue-triage
on:
  events: [issue-opened]
  # authors: ['*']  # anybody's issues, not only those of people who may write
${WEBHOOK}
${REPOSITORY}
output: comment
labels: [bug, enhancement, question]
task: |
  Triage this issue. Find the code that it is about, and try to reproduce it if it reports a fault.
  Say briefly what you found, with files and lines, and ask for whatever is missing.
network: none
max-budget: 0.50
max-time: 15m
daily-budget: 5
`,
  },
  {
    name: 'fix-issue',
    title: 'Fix an issue',
    summary: 'Turns a labelled issue into a pull request, and answers reviews and failed checks with new commits.',
    source: `name: fix-issue
on:
  events: [labelled, mention, review, check-failed]
  label: glovebox
${WEBHOOK}
${REPOSITORY}
task: |
  Fix this issue. Reproduce it with a test first, then make the smallest change that cures its cause.
  If it is unclear or needs no change, change nothing and say why.
verify: npm test
max-budget: 3
max-time: 1h
daily-budget: 20
`,
  },
  {
    name: 'review-pull-request',
    title: 'Review a pull request',
    summary: 'Reads each new pull request, runs its tests and comments. It pushes nothing.',
    source: `name: review-pull-request
on:
  events: [pull-opened]
${WEBHOOK}
${REPOSITORY}
output: comment
task: |
  Review this pull request. Read the change with the code around it, and run the tests.
  Report faults and missing tests, the gravest first, each with its file and line. Pass over matters of taste.
  If you find nothing, say so in one line.
max-budget: 1
max-time: 30m
daily-budget: 10
`,
  },
];
