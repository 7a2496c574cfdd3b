// A real terminal, with real keys and a screen to read.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { until } from './project.mjs';

export class Terminal {
  constructor(project) {
    this.project = project;
    this.tmux('new-session', '-d', '-s', 'keeper', ';', 'set', '-s', 'escape-time', '0', ';', 'set', '-g', 'remain-on-exit', 'on');
    project.removeAfter(() => this.tmux('kill-server'));
  }

  tmux(...words) {
    const { home, root, env } = this.project;
    return execFileSync('tmux', ['-u', '-S', join(home, 'tmux'), '-f', '/dev/null', ...words], { cwd: root, env, encoding: 'utf8' });
  }

  /** In place of the program that ran before. */
  start(...command) {
    this.tmux('resize-window', '-x', '120', '-y', '40', ';', 'respawn-pane', '-k', '-c', this.project.root, ...command);
  }

  /** Each is a key's name, or else text. All arrive at once. */
  press(...keys) {
    this.tmux('send-keys', ...keys);
  }

  async escape() {
    this.press('Escape');
    // A key that follows at once would be read as one with Alt.
    await sleep(150);
  }

  async command(text) {
    await this.escape();
    this.press(`:${text}`, 'Enter');
  }

  screen() {
    return this.tmux('capture-pane', '-p');
  }

  async sees(text) {
    await until(() => assert.ok(this.screen().includes(text), `no ${text} in\n${this.screen()}`));
  }

  async loses(text) {
    await until(() => assert.ok(!this.screen().includes(text), `still ${text} in\n${this.screen()}`));
  }
}
