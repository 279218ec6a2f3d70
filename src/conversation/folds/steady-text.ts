// Text without the parts that differ from one run of a command to the next. Counts and line numbers stay.

const NUMBER = String.raw`\d{1,12}(?:[.,]\d{1,12})?`;
const VARYING = new RegExp(
  [
    // The gap in a long output, with the name of its file and the two lines that it cuts.
    String.raw`^.*\n\[\u2026 .* \u2026\]\n.*`,
    // Dates and times of day.
    String.raw`\b\d{4}[-/]\d\d[-/]\d\dT?`,
    String.raw`(?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?`,
    String.raw`\b1\d{9}(?:\d{3}|\.\d{1,9})?\b`,
    // Durations and rates.
    String.raw`\b(?:\d{1,4}[hm] ?){0,2}${NUMBER} ?(?:[nu\u00b5m]?s|secs?|(?:milli)?seconds?|mins?|minutes?|(?:[kmg]i?)?b/s|it/s)\b`,
    // Numbers that a label gives away.
    String.raw`\b(?:duration(?:_ms)?|elapsed|time|took|pid|process|seed)["':= ]{1,4}${NUMBER}`,
    String.raw`^\[\d{1,4}\] \d{1,8}$|\(node:\d{1,8}\)|==\d{1,8}==`,
    // Addresses, ports that the system chose, UUIDs and temporary names.
    String.raw`(?:localhost|127\.0\.0\.1):[3-6]\d{4}\b`,
    String.raw`\b0x[\da-f]{6,16}\b`,
    String.raw`\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b`,
    String.raw`\btmp[.\w-]{6,40}|\b(?:pytest-|go-build)\d{1,12}|(?<=/tmp/[\w.-]{1,40}[-._])[a-z\d]{6}\b`,
  ].join('|'),
  'gim',
);

export function steadyText(text: string): string {
  return text.replace(VARYING, '#');
}
