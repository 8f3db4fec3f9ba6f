// Faults of ROCm's that hipsort can't prevent, and that the doctor's checks would not meet.

/** As `backendStatus()` gives them, such as `{ built: '6.4', runtime: '6.3' }`. */
type Versions = Readonly<Record<string, string>>;

const majorOf = (version: string | undefined): number => Number.parseInt(version ?? '', 10);

/** One sentence for each fault that an AMD GPU of this `arch` is open to, with what to do. */
export function knownFaults({ built, runtime }: Versions, arch: string): string[] {
  const faults: [applies: boolean, text: string][] = [
    // rocPRIM is compiled in, so the runtime's version doesn't matter.
    [
      majorOf(built) < 7 && ['gfx942', 'gfx950'].includes(arch),
      `rocPRIM of ROCm ${built} can hang a ${arch} when large sorts run at once, as from several processes. Build against ROCm 7.2 or later`,
    ],
    [
      majorOf(runtime) < 7,
      `ROCm ${runtime} aborts the process when a GPU faults. Run under a supervisor that restarts it`,
    ],
    [
      majorOf(runtime) >= 7,
      `ROCm ${runtime} fails calls on every GPU of a process once one has faulted. To keep GPUs apart, give each a process, with ROCR_VISIBLE_DEVICES`,
    ],
  ];
  return faults.filter(([applies]) => applies).map(([, text]) => text);
}
