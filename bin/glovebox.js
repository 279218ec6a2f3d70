#!/usr/bin/env node
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`glovebox: this is Node ${process.versions.node}. Install Node 20.19 or later.`);
  process.exit(1);
}
const { compile, start } = require('./compiled.js');
start(compile().script);
