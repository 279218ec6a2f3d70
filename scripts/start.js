// `npm start` runs the demo, and `npm start -- ARGS` any command, from the folder where it was typed.
if (process.argv.length === 2) process.argv.push('demo');
process.chdir(process.env.INIT_CWD ?? '.');
await import(new URL('../bin/glovebox.js', import.meta.url).href);
