// A team in the console: an admin sets it up, and a member and a viewer are offered only what they may do.
import { expect, test } from 'vitest';
import { Client } from '../../src/client/index.js';
import { eventually, look, newPage, openConsole } from '../support/console.js';
import { say, sh } from '../support/scripted-model.js';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const field = (scope, name) => scope.getByLabel(name, { exact: true });
const sections = (page) => page.getByRole('navigation', { name: 'Settings' }).getByRole('link');
const open = (page, name) => sections(page).getByText(name, { exact: true }).click();
const dialog = (page, name) => page.getByRole('dialog', { name });

async function choose(page, menu, item) {
  await button(page, menu).click();
  await page.getByRole('menuitem', { name: item }).click();
}

async function menuOf(page) {
  await button(page, 'More').click();
  const items = await page.getByRole('menuitem').allTextContents();
  await page.keyboard.press('Escape');
  return items;
}

async function share(page, user, level) {
  await field(page, 'Share with').selectOption(user);
  await button(dialog(page), 'Add').click();
  await button(page, `Stop sharing with ${user}`).waitFor();
  if (level) await field(page, `Access of ${user}`).selectOption(level);
}

async function signedIn(url, token) {
  const client = new Client({ url, token });
  const page = await newPage();
  await page.goto((await client.signInLink()).url);
  await page.getByRole('link', { name: 'Automations' }).waitFor();
  return { page, client };
}

test('an admin adds a member and sets a policy, and sees what they used and did', async () => {
  const { page, client, server, project } = await openConsole({
    turns: [say('It sells tea.')],
    files: { 'a.txt': 'tea' },
  });
  await page.getByRole('link', { name: 'Settings' }).click();
  await open(page, 'Users');
  await page.getByText('It is only you').waitFor();
  const own = ['General', 'Models', 'Secrets', 'Sandbox', 'MCP servers', 'Skills'];
  expect(await sections(page).allTextContents()).toEqual([...own, 'Users']);

  await button(page, 'Add user').click();
  await page.keyboard.type('Member-One');
  await page.keyboard.press('Enter');
  await button(dialog(page, 'Tokens of member-one'), 'Make a token').click();
  await page.keyboard.type('laptop');
  await page.keyboard.press('Enter');
  const token = await field(page, 'Token').inputValue();
  await look(page, 'team-token');
  await page.keyboard.press('Escape');
  await field(page, 'Token').waitFor({ state: 'detached' });
  await button(page, 'Revoke laptop').waitFor();
  expect(await page.content()).not.toContain(token);
  await button(dialog(page), 'Done').click();

  await button(page, 'Add user').click();
  await page.keyboard.type('second@example.com');
  await page.keyboard.press('Enter');
  await button(dialog(page, 'Tokens of second'), 'Done').click();
  await choose(page, 'Manage second@example.com', 'Change role…');
  await page.getByRole('radio', { name: 'Viewer' }).check();
  await button(dialog(page), 'Save').click();
  await page.getByRole('list', { name: 'Users' }).getByText('Viewer').waitFor();
  await look(page, 'team-users');
  await choose(page, 'Manage second@example.com', 'Remove…');
  await button(dialog(page), 'Remove').click();
  await dialog(page).waitFor({ state: 'detached' });
  expect(await client.team.users()).toMatchObject([{ name: 'member-one', role: 'member' }]);

  // What the form cannot say, such as a list that allows nothing, outlasts it.
  await client.team.setPolicy({ images: [] });
  await open(page, 'Policy');
  await field(page, 'Conversations a day').fill('4');
  await field(page, 'Models').fill('openai/*\n\nanthropic/*\n');
  await field(page, 'Widest network').selectOption('allowlist');
  await field(page, 'Minutes').fill('90');
  await page.keyboard.press('Enter');
  await page.getByText('Saved.').waitFor();
  await button(page, 'Add an exception').click();
  await field(dialog(page), 'Dollars a month').fill('50');
  await page.keyboard.press('Enter');
  await page.getByText('Dollars a month: 50').waitFor();
  expect(await client.team.policy()).toEqual({
    images: [],
    models: ['openai/*', 'anthropic/*'],
    network: 'allowlist',
    limits: { seconds: 5400 },
    quotas: { conversationsPerDay: 4 },
    userQuotas: { 'member-one': { dollarsPerMonth: 50 } },
  });
  await look(page, 'team-policy');

  await open(page, 'Projects');
  await button(page, 'Share shop').click();
  await share(page, 'member-one');
  await button(dialog(page), 'Done').click();
  await client.setSecret('NPM_TOKEN', 'made-up-secret-20b7d4');
  await page.goto(`${server.url}/settings/secrets`);
  await button(page, 'Share NPM_TOKEN').click();
  await share(page, 'member-one');
  await button(dialog(page), 'Done').click();

  // The project is shared only to read, so the member's task runs on a copy.
  const { page: member, client: asMember } = await signedIn(server.url, token);
  await button(member, 'shop').click();
  await button(member, 'Use shop').click();
  await button(member, 'On a copy').waitFor();
  await member.getByRole('textbox', { name: 'Task' }).fill('What does the shop sell?');
  await member.keyboard.press('Enter');
  await member.getByRole('status', { name: 'Status' }).getByText('Finished').waitFor();
  expect((await asMember.conversations.list()).conversations).toMatchObject([{ workspace: project.path }]);

  await member.getByRole('link', { name: 'member-one' }).click();
  await member.getByRole('list', { name: 'Quotas' }).getByText('of $50.00').waitFor();
  await button(member, 'Revoke laptop').waitFor();
  expect(await sections(member).allTextContents()).toEqual([...own.toSpliced(1, 0, 'Account'), 'Projects', 'Usage']);
  await look(member, 'team-account');
  await open(member, 'Secrets');
  await member.getByRole('list', { name: 'Shared with you' }).getByText('operator').waitFor();
  await open(member, 'Projects');
  await member.getByText('You can copy').waitFor();
  await look(member, 'team-projects');
  await open(member, 'Sandbox');
  const networks = () => field(member, 'Network').getByRole('option').allTextContents();
  await eventually(networks).toEqual(['Default', 'Allow list', 'No network']);

  await open(page, 'Usage');
  // From yesterday, in case the month has just turned.
  await field(page, 'From').fill(new Date(Date.now() - 86_400_000).toISOString().slice(0, 10));
  await page.getByRole('row', { name: /^member-one 1 .* \$0\./ }).waitFor();
  await page.getByRole('row', { name: /^openai\/gpt-4o 1 / }).waitFor();
  await look(page, 'team-usage');

  await open(member, 'Account');
  await button(member, 'Revoke laptop').click();
  await button(dialog(member), 'Revoke').click();
  await member.getByLabel('Sign-in link or token').waitFor();

  await open(page, 'Audit log');
  const entries = page.getByRole('list', { name: 'Audit log' }).getByRole('listitem');
  await entries.getByText('changed the policy').first().waitFor();
  await look(page, 'team-audit');
  await field(page, 'Who').selectOption('member-one');
  await field(page, 'Did what').selectOption('revokeToken');
  await eventually(() => entries.allTextContents()).toEqual([expect.stringContaining('member-one revoked a token')]);
});

test('what is shared says whose it is, and offers only what its share and the role allow', async () => {
  const { page, client, server, begin, status } = await openConsole({ turns: [sh('echo hello'), say('Done.')] });
  const people = {};
  for (const role of ['member', 'viewer']) {
    await client.team.addUser({ name: `a-${role}`, role });
    people[role] = (await signedIn(server.url, (await client.team.makeToken({}, `a-${role}`)).token)).page;
  }
  const { member, viewer } = people;
  await viewer.getByText('As a viewer').waitFor();
  expect(await viewer.getByRole('link', { name: 'New conversation' }).count()).toBe(0);

  const id = await begin('Say hello', { confirm: 'always' });
  await status('Needs approval');
  await choose(page, 'More', 'Share…');
  await share(page, 'a-viewer');
  await share(page, 'a-member', 'steer');
  await eventually(async () => (await client.team.sharing({ conversation: id })).shares).toEqual([
    { user: 'a-viewer', level: 'read' },
    { user: 'a-member', level: 'steer' },
  ]);
  await look(page, 'team-share');

  await viewer.getByRole('link', { name: 'Say hello' }).click();
  await viewer.getByText('but not steer it. It belongs to operator.').waitFor();
  await viewer.getByRole('region', { name: 'Approval' }).getByText('echo hello').waitFor();
  await look(viewer, 'team-viewer');
  expect(await viewer.getByRole('button', { name: /Approve|Reject|Send|Queue|Edit|back/ }).count()).toBe(0);
  expect(await menuOf(viewer)).toEqual(['Export']);
  await button(viewer, 'Panels').click();
  await viewer.getByRole('tab', { name: 'Files' }).waitFor();
  expect(await viewer.getByRole('tab', { name: /Terminal|Preview|VS Code/ }).count()).toBe(0);

  await member.getByRole('link', { name: 'Say hello' }).click();
  await button(member, 'Approve').click();
  await status('Finished');
  expect(await menuOf(member)).toEqual(['Fork', 'Export']);
  expect(await member.getByTitle('Change the model').count()).toBe(0);

  await button(page, 'Stop sharing with a-member').click();
  await member.getByRole('navigation').getByRole('link', { name: 'Say hello' }).waitFor({ state: 'detached' });

  await client.automations.create('name: tidy\non: manual\ntask: Tidy up.\nworkspace: shop\n');
  await page.goto(`${server.url}/automations/tidy`);
  await choose(page, 'More', 'Share…');
  await share(page, 'Everyone', 'steer');
  await eventually(async () => (await client.team.sharing({ automation: 'tidy' })).shares).toEqual([
    { user: '*', level: 'steer' },
  ]);
  for (const [person, offered] of [
    [member, ['Pause', 'Run now']],
    [viewer, []],
  ]) {
    await person.goto(`${server.url}/automations/tidy?edit`);
    await person.getByTitle('It belongs to operator').waitFor();
    expect(await person.locator('main header').getByRole('button').allTextContents()).toEqual(offered);
  }
  await viewer.goto(`${server.url}/settings/users`);
  await eventually(() => sections(viewer).allTextContents()).toEqual(['General', 'Account']);
});
