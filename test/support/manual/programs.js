// Makes a whole program of a TypeScript example, by putting before it what the manual takes as given.
import * as sdk from '../../../src/index.js';

const MODEL = "new Model('anthropic/claude-sonnet-4-5')";

/** Each may use those after it. */
const GIVEN = {
  id: "const id = (await Home.open().then((all) => all.list().finally(() => all.close())))[0]?.id ?? '';",
  home: 'await using home = await Home.open();',
  client: "const client = new (await import('glovebox/client')).Client({ url, token });",
  url: "const url = process.env.SERVER_URL ?? '';",
  token: "const token = process.env.GLOVEBOX_TOKEN ?? '';",
  agent: 'const agent = new CodeActAgent({ model });',
  model: `const model = ${MODEL};`,
  first: `const first = ${MODEL};`,
  second: `const second = ${MODEL};`,
  cheap: `const cheap = ${MODEL};`,
  z: "import * as z from 'zod';",
  pipeline: "import { pipeline } from 'node:stream/promises';",
  createWriteStream: "import { createWriteStream } from 'node:fs';",
};

function lacks(code, name) {
  const withoutText = code.replace(/'[^'\n]*'/g, "''");
  const isUsed = new RegExp(String.raw`(?<!\w|[^.]\.)${name}\b(?!:)`).test(withoutText);
  return isUsed && !new RegExp(String.raw`(?:const|using) ${name}\b|import \{[^}]*\b${name}\b`).test(code);
}

/** An example that has imports is whole, as far as the package goes. */
export function wholeProgram(example) {
  let code = example;
  for (const [name, line] of Object.entries(GIVEN)) {
    if (lacks(code, name)) code = `${line}\n${code}`;
  }
  const imports = /^import .* from 'glovebox/m.test(example)
    ? []
    : Object.keys(sdk).filter((name) => lacks(code, name));
  return `import { ${imports.join(', ')} } from 'glovebox';\n${code}`;
}
