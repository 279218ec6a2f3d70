// What is released stays: commands, settings, routes and events. The types are in integration/released-types.test.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { AUTOMATION_KEYS } from '../src/automation/definition/file.js';
import { OPTIONS } from '../src/choices/options.js';
import { OWN_VALUES } from '../src/cli/completion/values.js';
import { EXIT } from '../src/cli/exit-status.js';
import { Envelope, EventBody } from '../src/events/events.js';
import { openApiDocument } from '../src/server/http/openapi.js';
import { ROUTES, SOCKETS } from '../src/server/routes/routes.js';
import { NAMES } from '../src/server/sign-in/settings.js';
import { ROOT } from './support/cli.js';
import { program } from './support/manual/program.js';
import { commandFacts, settingFacts, variablesIn } from './support/pins/command-line.js';
import { expectPinned, released } from './support/pins/pinned.js';
import { routeFacts, storedFacts } from './support/pins/schemas.js';
import { scratch } from './support/scratch.js';

test('the commands, flags and exit statuses', () => {
  expectPinned(released('commands.txt'), commandFacts(program, EXIT, OWN_VALUES));
});

test('the variables, and the keys of the config file and of an automation', () => {
  const signIn = Object.entries(NAMES).flatMap(([kind, names]) => names.map((name) => `GLOVEBOX_${kind}_${name}`));
  const variables = [...variablesIn(join(ROOT, 'src')), ...signIn];
  const options = OPTIONS.filter(({ name }) => name !== 'workspace');
  expectPinned(released('settings.txt'), settingFacts({ options, automationKeys: AUTOMATION_KEYS, variables }));
});

test('the OpenAPI document, and the paths of the sockets', () => {
  const document = JSON.parse(JSON.stringify(openApiDocument(ROUTES, '')));
  expectPinned(released('routes.txt'), routeFacts(document, SOCKETS));
});

test("the events' schemas", () => {
  const schemas = {
    Envelope: z.toJSONSchema(Envelope, { io: 'input' }),
    Event: z.toJSONSchema(EventBody, { io: 'input' }),
  };
  expectPinned(released('events.txt'), storedFacts(schemas));
});

const Order = z.object({ item: z.string().max(10), size: z.enum(['s', 'm']), note: z.string().optional() });
const Receipt = z.object({ total: z.number(), state: z.enum(['open', 'paid']) });
const shop = (changes = {}) => {
  const route = { name: 'order', method: 'post', path: '/orders', body: Order, gives: Receipt, ...changes };
  return routeFacts(JSON.parse(JSON.stringify(openApiDocument([route], ''))));
};

const SHOP = shop();

function pinnedShop() {
  const path = scratch().path('shop.txt');
  expectPinned(path, SHOP, { mayAdd: true });
  return { path, text: readFileSync(path, 'utf8') };
}

test.each([
  ['a route is renamed', { path: '/baskets' }, /gone: +POST \/v1\/orders: order/],
  ['a field is no longer taken', { body: Order.omit({ note: true }) }, /gone: +orderRequest.note\?: string/],
  ['a new field is demanded', { body: Order.extend({ to: z.string() }) }, /demanded: orderRequest.to/],
  ['an optional field is demanded', { body: Order.required() }, /is: +orderRequest.note: string/],
  ['a query is demanded', { query: z.object({ shop: z.string() }) }, /demanded: POST \/v1\/orders query shop/],
  ['a word is no longer taken', { body: Order.extend({ size: z.enum(['s']) }) }, /is: +orderRequest.size: "s"\n/],
  ['a limit is lowered', { body: Order.extend({ item: z.string().max(5) }) }, /is: .*maxLength 5/],
  ['a field may be absent from the answer', { gives: Receipt.partial() }, /is: +orderResult.total\?/],
  ['a field may be null in the answer', { gives: Receipt.extend({ total: z.number().nullable() }) }, /null \| number/],
])('it is a break, which pinning does not let through, if %s', (_name, changes, said) => {
  const { path, text } = pinnedShop();
  const facts = shop(changes);
  for (const mayAdd of [false, true]) {
    expect(() => expectPinned(path, facts, { mayAdd })).toThrow(/can break a program/);
    expect(() => expectPinned(path, facts, { mayAdd })).toThrow(said);
  }
  expect(readFileSync(path, 'utf8')).toBe(text);
});

test.each([
  ['an optional field is taken', { body: Order.extend({ to: z.string().optional() }) }],
  ['a field becomes optional', { body: Order.partial({ size: true }) }],
  ['a further word is taken', { body: Order.extend({ size: z.enum(['s', 'm', 'l']) }) }],
  ['the answer has a further field', { gives: Receipt.extend({ tax: z.number() }) }],
  ['the answer has a further state', { gives: Receipt.extend({ state: z.enum(['open', 'paid', 'void']) }) }],
])('it is an addition, which fails until it is pinned, if %s', (_name, changes) => {
  const { path } = pinnedShop();
  const facts = shop(changes);
  expect(() => expectPinned(path, facts, { mayAdd: false })).toThrow(/run `npm run pin` and commit/);
  expectPinned(path, facts, { mayAdd: true });
  expectPinned(path, facts, { mayAdd: false });
});

test('a flag that is lost, or a new one that is demanded, is a break', () => {
  const path = scratch().path('commands.txt');
  const list = program.commands.find((each) => each.name() === 'list');
  const factsWith = (options) => commandFacts(Object.create(list, { options: { value: options } }), {});
  expectPinned(path, factsWith(list.options), { mayAdd: true });
  expect(() => expectPinned(path, factsWith([]))).toThrow('gone:     glovebox --limit?: value, by default 50');
  const demanded = { long: '--team', required: true, mandatory: true };
  expect(() => expectPinned(path, factsWith([...list.options, demanded]))).toThrow('demanded: glovebox --team');
});

test("a command's action that is lost is a break", () => {
  const path = scratch().path('commands.txt');
  const factsWith = (...words) => commandFacts(program, {}, new Map([['user', { words }]]));
  expectPinned(path, factsWith('add', 'list'), { mayAdd: true });
  expect(() => expectPinned(path, factsWith('create', 'list'))).toThrow('can break a program');
});

test('a stored event may neither lose a field nor come to need one', () => {
  const path = scratch().path('events.txt');
  const factsOf = (schema) => storedFacts({ Order: z.toJSONSchema(schema) });
  expectPinned(path, factsOf(Order), { mayAdd: true });
  expect(() => expectPinned(path, factsOf(Order.extend({ to: z.string() })))).toThrow('demanded: Order.to');
  expect(() => expectPinned(path, factsOf(Order.partial()))).toThrow('can break a program');
});
