import { runNode } from './child.js';

export function runDoctor(
  args: string[],
  env: Record<string, string> = {},
): ReturnType<typeof runNode> {
  const source = `import { runDoctor } from './dist/cli/doctor/index.js';
    process.exitCode = await runDoctor(${JSON.stringify(args)});`;
  return runNode(['--input-type=module', '-e', source], env);
}
