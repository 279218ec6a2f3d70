// The panels that show files: the changes, the files, and the timeline.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, openConsole, recordNotices } from '../support/console.js';
import { say, sh } from '../support/scripted-model.js';
import { SHOP, TASK, WORK } from '../support/shop.js';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const fileIn = (panel, name) => panel.getByRole('article', { name, exact: true });
const linesOf = (card, kind) => card.locator(`code[data-line=${kind}]`).allInnerTexts();
const namesIn = (panel) => panel.getByRole('treeitem').evaluateAll((rows) => rows.map((row) => row.ariaLabel));

test('work on a copy is reviewed, downloaded and applied', async () => {
  const { page, begin, status, project, look } = await openConsole({ turns: WORK, files: SHOP });
  await begin(TASK, { mode: 'overlay' });
  await status('Finished');
  await button(page, 'Review changes').click();
  const panel = page.getByRole('tabpanel', { name: 'Changes' });
  const cart = fileIn(panel, 'src/cart.js');
  await eventually(() => linesOf(cart, 'added')).toHaveLength(4);
  expect(await namesIn(panel)).toEqual(['src', 'legacy', 'tax.js, deleted', 'cart.js, modified', 'coupons.js, added']);
  expect(await panel.locator('.panel-tools .diff-stat').innerText()).toMatch(/^\+11\s−3$/);
  expect((await cart.locator('mark').allInnerTexts()).join('')).toContain('* item.quantity');
  await look('changes');

  await button(page, 'Fill the page').click();
  const row = cart.locator('[data-split=true] > div', { hasText: 'item.quantity, 0' });
  await eventually(() => row.locator('.line-number').allInnerTexts()).toEqual(['18', '19']);
  await look('changes-full');
  await cart.getByText('unchanged lines').click();
  const unfolded = cart.locator('[data-split=true] > div', { hasText: 'coupon: null' });
  await eventually(() => unfolded.locator('.line-number').allInnerTexts()).toEqual(['8', '9']);
  await cart.getByRole('checkbox', { name: 'Viewed' }).check();
  expect(await linesOf(cart, 'added')).toEqual([]);

  await panel.getByRole('treeitem', { name: 'src', exact: true }).focus();
  for (const key of ['ArrowRight', 'ArrowLeft', 'End', 'Enter']) await page.keyboard.press(key);
  await panel.getByRole('treeitem', { name: 'coupons.js', selected: true }).waitFor();
  expect(await namesIn(panel)).not.toContain('tax.js, deleted');

  const [download] = await Promise.all([page.waitForEvent('download'), button(panel, 'Download as a patch').click()]);
  project.sh(`cp -r . ../patched; cd ../patched; git apply ${await download.path()}`);
  expect(project.text('src/cart.js')).toBe(SHOP['src/cart.js']);

  project.write('src/cart.js', SHOP['src/cart.js'].replace('sum + item.cents', 'sum + item.price'));
  await button(panel, 'Apply…').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByText('Your own changes conflict in 1 file').waitFor();
  expect(await button(dialog, 'Apply').isDisabled()).toBe(true);
  await button(dialog, 'Cancel').click();
  project.write('src/cart.js', SHOP['src/cart.js']);
  await button(panel, 'Apply…').click();
  await dialog.getByText('This changes 3 files').waitFor();
  await look('changes-apply');
  const notices = await recordNotices(page);
  await button(dialog, 'Apply').click();
  await eventually(notices).toContain('Applied 3 files to shop');
  expect(project.text('src/cart.js')).toContain('item.cents * item.quantity');
  expect(project.text('src/cart.js')).toBe(readFileSync(`${project.path}/../patched/src/cart.js`, 'utf8'));
  expect(project.has('src/legacy/tax.js')).toBe(false);
});

test('with no commit every file is added; odd names, large files and commits are shown as they come', async () => {
  const odd = `it's "a"; touch gotcha <img src=x>.txt`;
  const script = [
    `echo umlaut > 'ä b.txt'; echo quoted > 'it'\\''s "a"; touch gotcha <img src=x>.txt'`,
    `yes | head -c 6000000 > big.log; printf '\\0\\1' > blob.bin; mv README.md GUIDE.md; chmod +x package.json`,
    `printf 'safe \\342\\200\\256 evil' > bidi.txt`,
    'git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm work',
  ].join('; ');
  const flood = 'yes | head -c 4000000 > a.log; mkdir zoo; for n in {1..250}; do echo $n > zoo/$n.txt; done';
  const turns = [sh('ls'), say('What next?'), sh(script), say('Done.'), sh(flood), say('Done again.')];
  const { page, client, begin, status, project, look } = await openConsole({ turns, files: SHOP });
  project.sh('git init -q');
  const id = await begin('Look around.');
  await status('Finished');
  await button(page, 'Panels').click();
  const panel = page.getByRole('tabpanel', { name: 'Changes' });
  await panel.getByText(`${Object.keys(SHOP).length} files changed`).waitFor();
  await eventually(() => linesOf(fileIn(panel, 'README.md'), 'added')).toContain(SHOP['README.md'].split('\n')[0]);
  await look('changes-no-commit');
  await button(panel, 'Show only what changed since').click();
  await panel.getByText('No file has changed').waitFor();
  await look('changes-empty');

  await client.conversations.send(id, { text: 'Make a mess.' });
  await panel.getByText('7 files changed').waitFor();
  await eventually(() => linesOf(fileIn(panel, 'ä b.txt'), 'added')).toEqual(['umlaut']);
  await eventually(() => linesOf(fileIn(panel, odd), 'added')).toEqual(['quoted']);
  await eventually(() => linesOf(fileIn(panel, 'bidi.txt'), 'added')).toEqual(['safe \\u{202e} evil']);
  await fileIn(panel, 'big.log').getByText('Too large to show (6.0 MB)').waitFor();
  await fileIn(panel, 'blob.bin').getByText('A binary file').waitFor();
  await fileIn(panel, 'GUIDE.md').getByText('README.md →').waitFor();
  await fileIn(panel, 'package.json').getByText('It is executable now').waitFor();
  expect(project.has('gotcha')).toBe(false);
  expect(await button(panel, 'Apply…').count()).toBe(0);
  await look('changes-odd');

  // The whole patch is now too long to read, so each file is asked for as it comes into view.
  await page.getByText('Done.', { exact: true }).waitFor();
  await client.conversations.send(id, { text: 'More.' });
  await panel.getByText('258 files changed').waitFor();
  await button(panel, 'Show more (58 files left)').click();
  await panel.getByRole('treeitem', { name: '250.txt' }).click();
  await eventually(() => linesOf(fileIn(panel, 'zoo/250.txt'), 'added')).toEqual(['250']);
});

test('the files are browsed as they are now, and as they were at each step', async () => {
  const { page, begin, status, project, look } = await openConsole({ turns: WORK, files: SHOP });
  // A repository with no commit, which belongs to another user if this one can arrange that.
  project.sh('git init -q; git add -A; [ "$(id -u)" != 0 ] || chown -R 4321 .git');
  await begin(TASK);
  await status('Finished');
  project.write('node_modules/left.js', 'ignored');
  project.write('dot.png', Buffer.from(PNG, 'base64'));
  await button(page, 'Panels').click();
  await page.getByRole('tab', { name: 'Files' }).click();
  const files = page.getByRole('tabpanel', { name: 'Files' });
  await eventually(() => namesIn(files)).toEqual(['node_modules', 'src', 'dot.png', 'package.json', 'README.md']);
  await files.getByRole('treeitem', { name: 'dot.png' }).click();
  await eventually(() => files.getByRole('img', { name: 'dot.png' }).evaluate((image) => image.naturalWidth)).toBe(1);
  await files.getByRole('treeitem', { name: 'src' }).click();
  await files.getByRole('treeitem', { name: 'cart.js' }).click();
  await files.getByText('item.cents * item.quantity').waitFor();
  await look('files');
  project.write('src/cart.js', '// Edited by hand.\n');
  await eventually(() => button(files, 'Read the files again').getAttribute('aria-disabled')).toBe(null);
  await button(files, 'Read the files again').click();
  await files.getByText('// Edited by hand.').waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), button(files, 'Download').click()]);
  expect(readFileSync(await download.path(), 'utf8')).toBe('// Edited by hand.\n');

  await page.getByRole('tab', { name: 'Timeline' }).click();
  const timeline = page.getByRole('tabpanel', { name: 'Timeline' });
  const slider = timeline.getByRole('slider', { name: 'Step' });
  await timeline.getByText('formatPrice(due)').waitFor();
  const { x, y, width, height } = await slider.boundingBox();
  await page.mouse.move(x + width - 8, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x, y + height / 2, { steps: 6 });
  await page.mouse.up();
  expect(await slider.getAttribute('aria-valuetext')).toBe('0 of 6: Start');
  await timeline.getByText('sum + item.cents, 0').waitFor();
  await eventually(() => namesIn(timeline)).toEqual([
    'src',
    'legacy',
    'cart.js',
    'money.js',
    'package.json',
    'README.md',
  ]);

  await slider.press('ArrowRight');
  await slider.press('ArrowRight');
  expect(await slider.getAttribute('aria-valuetext')).toBe('2 of 6: Edit src/cart.js');
  await timeline.getByText('item.cents * item.quantity').waitFor();
  await timeline.getByRole('treeitem', { name: 'cart.js, modified' }).waitFor();
  await eventually(() => timeline.locator('[aria-busy=true]').count()).toBe(0);
  await eventually(() => timeline.locator('[data-new] code').allInnerTexts()).toEqual([
    expect.stringContaining('* item.quantity'),
  ]);
  await look('timeline');
  await timeline.getByRole('radio', { name: 'What it changed' }).check();
  await button(timeline, 'Later').click();
  await fileIn(timeline, 'src/coupons.js').getByText('PERCENT_OFF').first().waitFor();
  expect(await timeline.getByRole('article').count()).toBe(1);
  await look('timeline-diff');
  expect(project.text('src/cart.js')).toBe('// Edited by hand.\n');

  await button(timeline, 'Go back…').click();
  await button(page.getByRole('dialog'), 'Rewind').click();
  await eventually(() => slider.getAttribute('max')).toBe('8');
  expect([project.has('src/legacy/tax.js'), project.has('src/coupons.js')]).toEqual([true, true]);
  await slider.press('End');
  expect(await slider.getAttribute('aria-valuetext')).toBe('8 of 8: Rewind');
  await timeline.getByRole('article', { name: 'src/legacy/tax.js' }).getByText('Added').waitFor();
});

test('"Review changes" is offered only once a file has changed', async () => {
  const turns = [sh('true'), say('Nothing to do.'), sh('echo new > new.txt'), say('Made it.')];
  const { page, client, begin, status } = await openConsole({ turns, files: SHOP });
  const read = page.waitForResponse(/type=checkpoint\b/);
  const id = await begin('Look around.');
  await status('Finished');
  await (await read).finished();
  await button(page, 'Review changes').waitFor({ state: 'detached' });
  await client.conversations.send(id, { text: 'Make a file.' });
  await button(page, 'Review changes').waitFor();
});
