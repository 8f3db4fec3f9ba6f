// Usage: npm start -- [SECTION…] [--peers a,b] [--json]
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';

import { listDevices } from '../../../dist/index.js';
import { Bench } from './bench.js';
import { loadPeers, PEER_NAMES } from './compare.js';
import { SECTIONS } from './sections.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peers: { type: 'string', default: PEER_NAMES.join() },
    json: { type: 'boolean', default: false },
  },
});
const sections = positionals.length > 0 ? positionals : Object.keys(SECTIONS);
for (const name of sections) {
  assert(name in SECTIONS, `'${name}' is not one of ${Object.keys(SECTIONS).join(', ')}`);
}

const cpu = listDevices().find(({ id }) => id === 'cpu')!;
const device = `${cpu.name}, ${cpu.arch}`;
// The peers use every core, so we do too.
const bench = new Bench(await loadPeers(values.peers.split(',')), availableParallelism(), (line) =>
  values.json ? console.error(line) : console.log(line),
);

bench.print(`${device}, ${bench.threads} cores, Node ${process.version}`);
for (const name of sections) {
  bench.print(`\n# ${name}`);
  await SECTIONS[name]!(bench);
}

if (values.json) {
  const git = spawnSync('git', ['rev-parse', '--short', 'HEAD'], { encoding: 'utf8' });
  const commit = git.status === 0 ? git.stdout.trim() : null;
  console.log(JSON.stringify({ device, commit, rows: bench.rows }));
}
