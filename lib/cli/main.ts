#!/usr/bin/env node
import { messageOf } from '../errors.js';
import { runBench } from './bench/index.js';
import { runDoctor } from './doctor/index.js';

const USAGE = `Usage: hipsort <command> [flags]

  bench    time top-k and the sorts beside their peers
  doctor   say what works on this machine, and check it

Each takes --help.`;

const [command, ...args] = process.argv.slice(2);
try {
  if (command === 'bench') {
    process.exitCode = await runBench(args);
  } else if (command === 'doctor') {
    process.exitCode = await runDoctor(args);
  } else if (command === '--help') {
    console.log(USAGE);
  } else {
    console.error(USAGE);
    process.exitCode = 2;
  }
} catch (error) {
  console.error(`hipsort ${command}: ${messageOf(error)}`);
  process.exitCode = 2;
}
