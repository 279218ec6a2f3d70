import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from './cart.js';

// The frames of the test runner tell a reader nothing.
Error.stackTraceLimit = 1;

test('a discount comes off the total', () => {
  assert.equal(total([{ cents: 1000, quantity: 1 }], 25), 750);
});

test('three of an item cost three times as much', () => {
  assert.equal(total([{ cents: 250, quantity: 3 }]), 750);
});
