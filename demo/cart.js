/**
 * The price of a cart, in cents, after a discount.
 * @param {{ cents: number, quantity: number }[]} items
 * @param {number} percentOff
 * @returns {number}
 */
export function total(items, percentOff = 0) {
  const full = items.reduce((sum, item) => sum + item.cents, 0);
  return Math.round(full * (1 - percentOff / 100));
}
