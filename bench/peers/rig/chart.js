// A comparison as an SVG: one panel of bars for each figure, on a linear scale from zero.
import { FIGURES, written } from './figures.js';

/** A page's theme does not reach into a picture, so these are tones that stand out from both white and black. */
const GREY = '#747c87';
const ACCENT = '#2b7de9';
const COLUMNS = 3;
const PANEL_WIDTH = 280;
const LABEL_WIDTH = 106;
const LONGEST_BAR = 108;
const ROW = 20;
const CAPTION_ROW = 16;

/** @param {import('./figures.js').Comparison} comparison */
export function chart(comparison) {
  const panelHeight = (comparison.measured.length + comparison.failed.length + 2) * ROW;
  const panels = FIGURES.map((figure, index) => {
    const place = `${(index % COLUMNS) * PANEL_WIDTH} ${Math.floor(index / COLUMNS) * panelHeight}`;
    return [`<g transform="translate(${place})">`, ...panel(figure, comparison), '</g>'].join('\n');
  });
  const top = Math.ceil(FIGURES.length / COLUMNS) * panelHeight;
  const lines = caption(comparison).map((line, index) =>
    text(0, top + 8 + index * CAPTION_ROW, line, 'font-size="11"'),
  );
  const [width, height] = [COLUMNS * PANEL_WIDTH, top + lines.length * CAPTION_ROW];
  const frame = `width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`;
  const font = `font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12" fill="${GREY}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${frame} ${font}>`,
    '<title>The time, memory and size of coding agents on one scripted task</title>',
    ...panels,
    ...lines,
    '</svg>\n',
  ].join('\n');
}

/**
 * @param {(typeof FIGURES)[number]} figure
 * @param {import('./figures.js').Comparison} comparison
 */
function panel({ key, title, unit }, { measured, failed }) {
  const greatest = Math.max(...measured.map(({ figures }) => figures[key]));
  const bars = measured.map(({ name, title, figures }) => {
    const length = Math.max(1, Math.round((figures[key] / greatest) * LONGEST_BAR));
    const bar = `<rect x="${LABEL_WIDTH}" y="-10" width="${length}" height="12"/>`;
    const content = `${text(0, 0, title)}${bar}${text(LABEL_WIDTH + length + 5, 0, written(figures[key]))}`;
    return name === 'glovebox' ? `<g fill="${ACCENT}" font-weight="600">${content}</g>` : content;
  });
  const gaps = failed.map(({ title }) => `${text(0, 0, title)}${text(LABEL_WIDTH, 0, 'failed')}`);
  return [
    text(0, 14, `${title}, ${unit}`, 'font-size="13" font-weight="600"'),
    ...[...bars, ...gaps].map((row, index) => `<g transform="translate(0 ${16 + (index + 1) * ROW})">${row}</g>`),
  ];
}

/** @param {import('./figures.js').Comparison} comparison */
function caption({ machine, method, measured, cautions }) {
  const versions = measured.map((one) => `${one.title} ${one.version}${one.isSandboxed ? ' (sandboxed)' : ''}`);
  return [
    `Less is better. ${method.steps} echo commands from a scripted model, on ${machine}.`,
    `${versions.join(', ')}.`,
    ...cautions,
  ];
}

/**
 * @param {number} x
 * @param {number} y
 * @param {string} words
 * @param {string} [style]
 */
function text(x, y, words, style) {
  const escaped = words.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}"${style ? ` ${style}` : ''}>${escaped}</text>`;
}
