import { runNode } from './child.js';

export function runDoctor(
  args: string[],
  env: Record<string, string> = {},
): ReturnType<typeof runNode> {
  return runNode(['dist/cli/main.js', 'doctor', ...args], env);
}
