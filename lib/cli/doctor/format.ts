import { figure } from '../bench/table.js';
import type { BackendReport, DeviceReport, DoctorReport } from './report.js';

const VERSION_LABELS: Record<string, string> = {
  built: 'built against',
  runtime: 'running on',
  cub: 'CUB level',
};

function deviceLines({
  id,
  name,
  arch,
  memoryBytes,
  problem,
  passed,
  failures,
  advice,
  knownFaults = [],
  speeds,
}: DeviceReport): string[] {
  const verdict = problem ?? `${passed} of ${passed + failures.length} checks passed`;
  return [
    `  ${id}  ${name} (${arch}, ${(memoryBytes / 2 ** 30).toFixed(1)} GiB): ${verdict}`,
    ...failures.map((failure) => `    FAILED ${failure}`),
    ...(advice ? [`    ${advice}`] : []),
    ...knownFaults.map((fault) => `    known fault: ${fault}`),
    ...speeds.map(
      ({ job, us, floorUs }) =>
        `    ${job}: ${figure(us)} µs${floorUs === undefined ? '' : `, ${figure(us / floorUs)}× one read of its input`}`,
    ),
  ];
}

function backendLines({ backend, reason, versions = {}, devices }: BackendReport): string[] {
  const known = Object.entries(versions).map(
    ([key, value]) => `${VERSION_LABELS[key] ?? key} ${value}`,
  );
  return [
    known.length > 0 ? `${backend} (${known.join(', ')})` : backend,
    ...(devices.length > 0 ? devices.flatMap(deviceLines) : [`  ${reason}`]),
  ];
}

export function formatReport(report: DoctorReport): string {
  return [
    `hipsort ${report.hipsort}, Node ${report.node}, ${report.system}`,
    ...Object.entries(report.environment).map(([name, value]) => `${name}='${value}'`),
    '',
    ...report.backends.flatMap(backendLines),
    '',
    report.healthy
      ? 'Every usable device gave the right answers.'
      : 'Something is wrong. To report it, paste the output of `hipsort doctor --json`.',
  ].join('\n');
}
