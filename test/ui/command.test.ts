// The built command in a pseudo-terminal, which util-linux's `script` provides.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { CLI, scratch, until } from '../support/runner';
import { emulator } from './support';

const hasScript = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout?.includes('util-linux');

function runOnTerminal(duration) {
  const plan = {
    version: 1,
    max_lag: '30s',
    servers: { main: { protocol: 'openai-chat', simulate: true } },
    workloads: { chat: { input: 20, output: 5 } },
    phases: [{ run: 'chat', rate: 10, arrival: 'constant', duration }],
  };
  const terminal = emulator(80, 24);
  const command = 'stty cols 80 rows 24; exec "$NODE" "$CLI" plan.yaml --out out';
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    cwd: scratch({ 'plan.yaml': stringify(plan) }),
    env: { PATH: process.env.PATH, TERM: 'xterm-256color', NODE: process.execPath, CLI },
  });
  onTestFinished(() => child.kill('SIGKILL'));
  child.stdout.setEncoding('utf8').pipe(terminal.stream, { end: false });
  return { terminal, child, exitCode: once(child, 'close').then(([code]) => code) };
}

describe.skipIf(!hasScript)('in a pseudo-terminal (needs `script` from util-linux)', () => {
  it('shows the live display, and leaves only the summary', async () => {
    const { terminal, exitCode } = runOnTerminal('2s');
    expect(await exitCode).toBe(0);
    expect(terminal.written.join('')).toContain('10.0/s offered');
    const text = await terminal.text(true);
    expect(text).toMatch(/^plan\n[\s\S]*20 of 20 ok[\s\S]*\nPASS /);
    expect(text).not.toMatch(/Phases|keeping up/);
  });

  it('lets Ctrl-C end the run in good order, with the cursor back', async () => {
    const { terminal, child, exitCode } = runOnTerminal('60s');
    await until(async () => /TTFT +p50/.test(await terminal.text()));
    child.stdin.write('\u0003');
    expect(await exitCode).toBe(130);
    const text = await terminal.text(true);
    expect(text).toMatch(/^plan\n[\s\S]*cut short[\s\S]*\nINTERRUPTED /);
    expect(
      terminal.written
        .join('')
        .match(/\[\?25[hl]/g)
        .at(-1),
    ).toBe('[?25h');
  });
});
