#!/usr/bin/env node
import { pathToFileURL } from 'node:url';

import { messageOf } from '../common/errors.js';
import { inPackage } from '../runtime/package-path.js';
import { runBench } from './bench/index.js';
import { runDoctor } from './doctor/index.js';
import { runSort } from './sort/index.js';
import { runWorker } from './sort/worker.js';
import { packageVersion } from './version.js';

const USAGE = `Usage: hipsort <command> [flags]
       hipsort --version

  bench    time each operation beside its peers
  build    build the addons from source, for the GPUs in this machine
  doctor   say what works on this machine, and check it
  sort     sort Arrow and Parquet files of any size, here or across machines
  worker   do the jobs of sort --redis on this machine

All but build take --help. build reads HIPSORT_BACKENDS and HIPSORT_GPU_TARGETS.`;

const [command, ...args] = process.argv.slice(2);
try {
  if (command === 'bench') {
    process.exitCode = await runBench(args);
  } else if (command === 'build' && args.length === 0) {
    await import(pathToFileURL(inPackage('scripts/build.js')).href);
  } else if (command === 'doctor') {
    process.exitCode = await runDoctor(args);
  } else if (command === 'sort') {
    process.exitCode = await runSort(args);
  } else if (command === 'worker') {
    process.exitCode = await runWorker(args);
  } else if (command === '--help' || command === '-h') {
    console.log(USAGE);
  } else if (command === '--version') {
    console.log(packageVersion());
  } else {
    console.error(USAGE);
    process.exitCode = 2;
  }
} catch (error) {
  console.error(`hipsort ${command}: ${messageOf(error)}`);
  process.exitCode = 2;
}
