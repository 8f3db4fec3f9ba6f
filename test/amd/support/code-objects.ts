// Reads the GPU code inside a HIP addon, with LLVM's tools.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';

export interface Kernel {
  /** Demangled. */
  name: string;
  target: string;
  codeBytes: number;
  ldsBytes: number;
  /** Vector registers a lane. */
  registers: number;
  /** Memory a lane, for spilled registers and for arrays that didn't fit in any. */
  scratchBytes: number;
  /** Empty for the vendor's kernels, which are too many to disassemble. */
  assembly: string;
}

const BUNDLE_MAGIC = '__CLANG_OFFLOAD_BUNDLE__';

/** Each source file leaves one bundle: a table of offset, size and name, then the objects. */
function* unbundle(binary: Buffer): Generator<[target: string, object: Buffer]> {
  for (let start = 0; (start = binary.indexOf(BUNDLE_MAGIC, start)) >= 0; start++) {
    let cursor = start + BUNDLE_MAGIC.length;
    const nextNumber = (): number => Number(binary.readBigUInt64LE((cursor += 8) - 8));
    for (let entries = nextNumber(); entries > 0; entries--) {
      const [offset, size, nameLength] = [start + nextNumber(), nextNumber(), nextNumber()];
      const target = /gfx[^:]+/.exec(binary.toString('latin1', cursor, cursor + nameLength));
      cursor += nameLength;
      if (target) yield [target[0], binary.subarray(offset, offset + size)];
    }
  }
}

const field = (entry: string, key: string): string =>
  new RegExp(`^ {4}\\.${key}: +(\\S+)`, 'm').exec(entry)!.at(1)!;

function kernelsIn(file: string, target: string, tools: string): Kernel[] {
  const llvm = (tool: string, args: string[], input = ''): string =>
    execFileSync(join(tools, `llvm-${tool}`), args, {
      encoding: 'utf8',
      maxBuffer: 1 << 29,
      input,
    });
  const entries = llvm('readelf', ['--notes', file])
    .split(/^ {2}- (?=\.a)/m)
    .slice(1);
  const symbols = entries.map((entry) => field(entry, 'name'));
  const names = llvm('cxxfilt', [], symbols.join('\n')).split('\n');
  const sizes = new Map(
    llvm('nm', ['--print-size', '--radix=d', file])
      .split('\n')
      .map((line) => [line.split(' ')[3], Number(line.split(' ')[1])]),
  );
  const ours = symbols.filter((symbol) => symbol.startsWith('_ZN7hipsort'));
  const listings =
    ours.length > 0
      ? llvm('objdump', [`--disassemble-symbols=${ours.join()}`, file]).split('\n\n')
      : [];
  return entries.map((entry, i) => ({
    name: names.at(i)!,
    target,
    codeBytes: sizes.get(symbols[i])!,
    ldsBytes: Number(field(entry, 'group_segment_fixed_size')),
    registers: Number(field(entry, 'vgpr_count')),
    scratchBytes: Number(field(entry, 'private_segment_fixed_size')),
    assembly: listings.find((listing) => listing.includes(` <${symbols[i]}>:`)) ?? '',
  }));
}

/** `binary` is an addon or an object file, and `tools` the folder of its compiler. */
export function readKernels(binary: string, tools: string): Kernel[] {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-'));
  const file = join(folder, 'code-object');
  try {
    return [...unbundle(readFileSync(binary))].flatMap(([target, object]) => {
      writeFileSync(file, object);
      return kernelsIn(file, target, tools);
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The kernels in a folder of scripts/prebuild.sh, and the command that compiled them. */
export function readBuild(folder: string): { compiler: string[]; kernels: Kernel[] } {
  const commands = JSON.parse(
    readFileSync(join(folder, 'build/compile_commands.json'), 'utf8'),
  ) as {
    file: string;
    command: string;
  }[];
  const { command } = commands.find(({ file }) => file.endsWith('.hip'))!;
  // It is written for a shell, which would take the backslashes off its quotes.
  const compiler = command.slice(0, command.indexOf(' -o ')).replaceAll('\\"', '"').split(/ +/);
  const name = basename(folder);
  const addon = resolve(folder, `backends/${name}/prebuilds/linux-x64/${name}.glibc.node`);
  const kernels = readKernels(addon, dirname(compiler.at(0)!));
  return { compiler, kernels };
}
