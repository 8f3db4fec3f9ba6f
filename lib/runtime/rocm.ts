// Finds ROCm's runtime where AMD installs it, which the dynamic loader doesn't search.
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

/** The entries of `folder` whose names start with `prefix`, the highest version first. */
function entriesOf(folder: string, prefix: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => name.startsWith(prefix))
      .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The SDK of the active Python environment. `rocm-sdk path` would need its development part. */
function pipSdks(): string[] {
  const bin = process.env.PATH?.split(delimiter).find((at) => existsSync(join(at, 'rocm-sdk')));
  if (bin === undefined) return [];
  return ['lib', 'lib64']
    .flatMap((lib) => entriesOf(join(dirname(bin), lib), 'python3'))
    .flatMap((python) => [join(python, 'site-packages'), join(python, 'dist-packages')])
    .flatMap((packages) => entriesOf(packages, '_rocm_sdk_core'));
}

/** The folders to try, in the order of the build's own search. */
export function rocmRoots(): string[] {
  if (process.env.ROCM_PATH) return [process.env.ROCM_PATH];
  // From 7.14 on, ROCm is in /opt/rocm/core-VERSION, and only its full install makes the links.
  const versions = [...entriesOf('/opt/rocm', 'core-'), ...entriesOf('/opt', 'rocm-')];
  return [...pipSdks(), '/opt/rocm', '/opt/rocm/core', ...versions];
}

/** The HIP runtimes in those folders, each with the name of the addon that needs it. */
export function rocmRuntimes(roots = rocmRoots()): { library: string; addon: string }[] {
  return roots
    .flatMap((root) => ['lib', 'lib64', 'lib/x86_64-linux-gnu'].map((lib) => join(root, lib)))
    .flatMap((folder) => entriesOf(folder, 'libamdhip64.so.'))
    .flatMap((library) => {
      const major = /\.so\.(\d+)$/.exec(library)?.[1];
      return major ? [{ library, addon: `hip${major}` }] : [];
    });
}
