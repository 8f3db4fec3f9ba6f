import { runCommand } from './child.js';

export function runDoctor(
  args: string[],
  env: Record<string, string> = {},
): ReturnType<typeof runCommand> {
  return runCommand(['doctor', ...args], env);
}
