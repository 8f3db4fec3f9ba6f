// `npm run bench`: the project's own suite, on top of what `hipsort bench` does.
import { parseArgs } from 'node:util';

import { casesOf, isChosen, SHAPING } from '../lib/cli/bench/cases.js';
import { runCommand } from '../lib/cli/bench/command.js';
import { FLAGS_HELP, joinLists, OPTIONS } from '../lib/cli/bench/flags.js';
import type { Case, Report } from '../lib/cli/bench/report.js';
import { PEERS, Setup } from '../lib/cli/bench/setup.js';
import { formatReport } from '../lib/cli/bench/table.js';
import { messageOf } from '../lib/common/errors.js';
import { EXTRAS } from './extras.js';
import { drawHeadlines } from './headline-chart.js';
import { headlineOf } from './headlines.js';
import { measureSuite } from './measure.js';
import { pluginNames } from './plugins.js';
import { measureRandom, USUAL_COUNT } from './random/measure.js';
import { formatRandom } from './random/summary.js';
import { loadRelease } from './release.js';
import { SUITE_OPS, suiteFor } from './suite.js';
import { formatTargets } from './targets.js';

const HELP = `Usage: npm run bench -- [flags]

With no flags, runs the standard suite. --op, --match and --typed choose a part of it, and the flags
that describe a case run that case instead.

  --headlines       the few standard jobs that the README charts
  --release FOLDER  a built copy of an earlier version, to time as the peer 'release'
  --random          shapes drawn at random, beside PyTorch on a GPU and NumPy on the CPU
  --seed N          with --random, the shapes of an earlier run
  --count N         with --random, the jobs of each kind (${USUAL_COUNT})

--op also takes ${[...EXTRAS.keys()].join(', ')}, and --peers the files of bench/cpu/src/peers.

${FLAGS_HELP}`;

const [TEXT, SWITCH] = [{ type: 'string' }, { type: 'boolean' }] as const;
const OWN_OPTIONS = { headlines: SWITCH, release: TEXT, random: SWITCH, seed: TEXT, count: TEXT };

async function run(args: string[]): Promise<number> {
  const { values } = parseArgs({ args, options: { ...OPTIONS, ...OWN_OPTIONS } });
  const flags = joinLists(values);
  const shaping = SHAPING.find((flag) => flags[flag] !== undefined);
  if (shaping && (values.headlines || values.random)) {
    throw new Error(`--${shaping} can't go with --headlines or --random, which choose the jobs`);
  }
  if (!values.random && (values.seed ?? values.count))
    throw new Error('--seed and --count need --random');
  const keeps = (given: Case): boolean =>
    isChosen(flags, given, SUITE_OPS) && (!values.headlines || headlineOf(given) !== undefined);

  async function measureStandard(): Promise<Report> {
    const own = shaping && casesOf(flags);
    using setup = new Setup(flags, [...PEERS, ...pluginNames()], own?.input);
    const onCpu = setup.device.backend === 'cpu';
    // The resident headlines have their peer only on a GPU.
    const standard = suiteFor(onCpu).filter(
      (given) => keeps(given) && (given.typed || !(values.headlines && onCpu)),
    );
    const release = values.release === undefined ? undefined : await loadRelease(values.release);
    return await measureSuite(setup, own?.cases ?? standard, release);
  }

  return runCommand(flags, {
    help: HELP,
    measure: () => (values.random ? measureRandom(flags, values, keeps) : measureStandard()),
    keeps,
    format: (report) =>
      report.seed === undefined
        ? [formatReport(report), ...formatTargets(report.rows)].join('\n')
        : formatRandom(report),
    draw: values.headlines ? drawHeadlines : undefined,
  });
}

try {
  process.exitCode = await run(process.argv.slice(2));
} catch (error) {
  console.error(`npm run bench: ${messageOf(error)}`);
  process.exitCode = 2;
}
