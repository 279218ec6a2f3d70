// Signing in, the first run, and the list.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { eventually, openConsole, SIZES, TOKEN } from '../support/console.js';
import { gitServer, makeRepositories } from '../support/git-server.js';
import { API_KEY } from '../support/scratch.js';
import { call, edit, fail, say, sh } from '../support/scripted-model.js';

const SHOP = Object.fromEntries(
  ['cart.js', 'cart.test.js', 'package.json'].map((name) => [name, readFileSync(`${ROOT}demo/${name}`, 'utf8')]),
);
const button = (page, name) => page.getByRole('button', { name, exact: true });

test('the first run leads from a key to a reviewed diff', async () => {
  const turns = [
    fail(401, { message: 'Incorrect API key provided.', code: 'invalid_api_key' }),
    call('think', { thought: 'ready' }),
    { text: 'I will run the tests first, to see the failure.', ...sh('node --test --test-reporter=dot') },
    {
      text: 'The sum in `total()` leaves out each item’s **quantity**.',
      ...edit('str_replace', 'cart.js', { old_str: 'sum + item.cents', new_str: 'sum + item.cents * item.quantity' }),
    },
    call('finish', { message: '`total()` multiplies by the quantity now, and both tests pass.' }),
  ];
  const { page, model, project, box, status, look } = await openConsole({ turns, files: SHOP, isFirstRun: true });
  box.sh('mkdir ../projects/{billing-api,docs-site}; git init -q ../projects/shop');
  project.sh('git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm Start');
  await page.getByRole('heading', { name: 'Welcome to Glovebox' }).waitFor();
  await look('first-run-model');

  await page.getByRole('radio', { name: 'OpenAI' }).check();
  await page.getByRole('textbox', { name: 'Model' }).fill('gpt-4o');
  await page.getByLabel('Base URL').fill(model.url);
  await page.getByLabel('API key').fill('made-up-wrong-key');
  await button(page, 'Test').click();
  await page.getByText('Incorrect API key').waitFor();
  await page.getByLabel('API key').fill(` ${API_KEY} `);
  await button(page, 'Test').click();
  await page.getByText('answered, and called a tool').waitFor();
  await button(page, 'Continue').click();

  await button(page, 'shop').waitFor();
  await look('first-run-project');
  await button(page, 'shop').click();
  await button(page, 'Use shop').click();

  await button(page, 'In place').click();
  await page.getByLabel('Command that must pass').fill('node --test');
  await button(page, 'Save').click();
  const task = page.getByRole('textbox', { name: 'Task' });
  await task.fill('Three of an item cost the same as one. Find the cause and fix it.');
  await look('first-run-task');
  await task.press('Enter');

  await status('Finished');
  await page.getByText('Finished and verified').waitFor();
  const card = page.getByRole('article', { name: 'Edit cart.js' });
  expect(await card.locator('[data-kind=removed]').innerText()).toContain('sum + item.cents, 0');
  expect(await card.locator('[data-kind=added]').innerText()).toContain('sum + item.cents * item.quantity');
  expect(project.text('cart.js')).toContain('item.cents * item.quantity');
  expect(model.requests.at(-1).headers.authorization).toBe(`Bearer ${API_KEY}`);
  expect(await page.evaluate('JSON.stringify(localStorage) + document.body.innerHTML')).not.toContain(API_KEY);
  await look('conversation');

  await button(page, 'Review changes').click();
  await page.getByRole('tabpanel').getByText('item.quantity').first().waitFor();
  await look('review');
});

test('a link signs in once, the first page is light, and the demo needs no key', async () => {
  const { page, server, status, look } = await openConsole({ isFirstRun: true, signIn: false });
  await page.goto(server.link);
  await button(page, 'Run the demo').waitFor();
  expect(page.url()).toBe(`${server.url}/`);
  const scripts = await page.evaluate(() =>
    performance.getEntriesByType('resource').flatMap((one) => (one.name.endsWith('.js') ? [one.encodedBodySize] : [])),
  );
  expect(Math.min(...scripts, scripts.length)).toBeGreaterThan(0);
  expect(scripts.reduce((sum, bytes) => sum + bytes)).toBeLessThan(300_000);

  await button(page, 'Run the demo').click();
  await status('Finished');
  await page.getByText('total() ignored quantities').waitFor();

  await page.getByRole('link', { name: 'Settings' }).click();
  await page.getByRole('radio', { name: 'Dark' }).check();
  await page.reload();
  await page.getByRole('radio', { name: 'Dark', checked: true }).waitFor();
  expect(await page.evaluate('getComputedStyle(document.body).colorScheme')).toBe('dark');
  await page.getByRole('radio', { name: 'System' }).check();
  await look('settings');
  await button(page, 'Sign out').click();
  await button(page, 'Sign in').waitFor();
  await look('sign-in');

  await page.goto(server.link);
  await page.getByRole('alert').waitFor();
  await page.getByLabel('Sign-in link or token').fill(TOKEN);
  await button(page, 'Sign in').click();
  await page.getByRole('link', { name: /A test in this project fails/ }).waitFor();
  expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(TOKEN);

  await page.evaluate('localStorage.setItem("glovebox.token", "one-that-has-run-out")');
  await page.reload();
  await button(page, 'Sign in').waitFor();
});

test('on a phone, a repository is cloned and a task is started in it', async () => {
  const context = { viewport: SIZES.narrow, hasTouch: true, isMobile: true };
  const { page, client, box, status } = await openConsole({ turns: [sh('cat README'), say('It greets.')], context });
  makeRepositories(box, 'public-notes');
  const git = await gitServer(box);
  await client.setDefaults({ ...(await client.settings()).defaults, 'allow-host': [`127.0.0.1:${git.port}`] });

  await page.getByRole('radio', { name: 'Clone a repository' }).tap();
  await page.getByLabel('Repository URL').fill(`${git.url}/team/private.git`);
  await button(page, 'Clone').tap();
  await page.getByRole('alert').getByText('The clone failed').waitFor();
  await page.getByLabel('Repository URL').fill(`${git.url}/team/public-notes.git`);
  await button(page, 'Clone').tap();
  await page.getByRole('textbox', { name: 'Task' }).fill('What does the README say?');
  await button(page, 'Start').tap();
  await status('Finished');
  await page.getByRole('article', { name: 'Run cat README' }).getByText('hello').waitFor();

  await button(page, 'Show the conversations').tap();
  await page.getByRole('link', { name: 'New conversation' }).tap();
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  await button(page, 'public-notes').waitFor();
});

test('the list is live, says when a run needs the user, and works by keyboard', async () => {
  const turns = [say('Renamed.'), sh('rm -rf build'), say('Cleaned.')];
  const { page, client, project, status, look } = await openConsole({ turns });
  const begin = (text, settings) =>
    client.conversations.create({ settings: { workspace: project.path, ...settings }, message: { text } });
  const list = page.getByRole('navigation', { name: 'Conversations' });
  const notices = page.getByRole('region', { name: 'Notices' });
  await list.getByText('Conversations appear here').waitFor();

  await begin('Rename the checkout module');
  await list.getByRole('link', { name: /Rename the checkout.*Finished/ }).waitFor();
  await begin('Clean the build folder', { confirm: 'always' });
  await list.getByRole('region', { name: 'Needs you' }).getByText('Clean the build').waitFor();
  await notices.getByText('Needs approval').waitFor();
  await eventually(() => page.title()).toMatch(/^\(1\) /);
  await look('notice');

  await eventually(async () => {
    await page.keyboard.press('/');
    return list.locator('input:focus').count();
  }).toBe(1);
  await page.keyboard.type('nothing like it');
  await list.getByText('Nothing matches').waitFor();
  await page.keyboard.press('Control+A');
  await page.keyboard.type('BUILD');
  await eventually(() => list.getByRole('listitem').allInnerTexts()).toEqual([expect.stringContaining('Clean the')]);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await button(page, 'Approve').press('Enter');
  await status('Finished');
  await eventually(() => page.title()).toBe('Clean the build folder · Glovebox');
  expect(await notices.getByText('Needs approval').count()).toBe(0);

  await page.keyboard.press(']');
  await page.getByRole('tab', { name: 'Details' }).click();
  await page.getByRole('tabpanel').getByText('Always ask').waitFor();
  await look('panel');
  await button(page, 'Close the panel').press('Enter');

  const address = page.url();
  await button(page, 'More').press('Enter');
  await page.locator('[role=menuitem]:focus').waitFor();
  await page.keyboard.press('End');
  await page.keyboard.press('Enter');
  await button(page, 'Delete').press('Enter');
  await page.getByRole('heading', { name: 'New conversation' }).waitFor();
  await list.getByText('Clean the build').waitFor({ state: 'hidden' });
  await page.goto(address);
  await page.getByText('There is no such conversation').waitFor();
  await look('not-found');
});
