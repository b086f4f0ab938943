import { randomUUID } from 'node:crypto';
import type { Output } from './run.js';

export const STATUSES = ['pending', 'running', 'completed', 'failed', 'cancelled'] as const;
/** How many ended tasks are remembered. */
const MOST_ENDED = 100;
const MOST_RUNNING = 16;

export interface Task extends Output {
  taskId: string;
  toolName: string;
  status: (typeof STATUSES)[number];
  startedAt: string;
  completedAt?: string;
  exitCode?: number;
  errorMessage?: string;
}

export interface Execution extends Output {
  exitCode: number;
  ok: boolean;
  errorMessage?: string;
}

interface TaskWork {
  /** Fills `output` as it goes. */
  run(output: Output, signal: AbortSignal): Promise<Execution>;
  /** Makes the output of a running task fit to show. */
  present(text: string): string;
}

interface Entry {
  task: Task;
  work: TaskWork;
  controller: AbortController;
  done: Promise<void>;
}

/** The background tasks of one caller in one bundle. They live in memory. */
export class Tasks {
  readonly #tasks = new Map<string, Entry>();
  readonly #mostRunning: number;

  constructor(mostRunning = MOST_RUNNING) {
    this.#mostRunning = mostRunning;
  }

  start(toolName: string, work: TaskWork): Task {
    const all = this.list();
    const active = all.filter((task) => !task.completedAt).length;
    if (active >= this.#mostRunning) {
      throw new Error(
        `Too many background tasks are running (${active}/${this.#mostRunning}). ` +
          'Wait for one, or cancel one.',
      );
    }
    // Leaves room for the new task, which will end too.
    const ended = all.filter((task) => task.completedAt);
    const oldest = ended.slice(0, -(MOST_ENDED - 1));
    for (const { taskId } of oldest) this.#tasks.delete(taskId);

    const task: Task = {
      taskId: randomUUID(),
      toolName,
      status: 'running',
      startedAt: new Date().toISOString(),
      stdout: '',
      stderr: '',
    };
    const controller = new AbortController();
    const done = work.run(task, controller.signal).then(({ ok, ...result }) => {
      const ending =
        task.status === 'cancelled'
          ? { errorMessage: task.errorMessage }
          : { status: ok ? 'completed' : 'failed' };
      Object.assign(task, result, ending, {
        completedAt: task.completedAt ?? new Date().toISOString(),
      });
    });
    this.#tasks.set(task.taskId, { task, work, controller, done });
    return task;
  }

  list(): Task[] {
    return [...this.#tasks.values()].map(({ task }) => task);
  }

  get(taskId: string): Task | undefined {
    const entry = this.#tasks.get(taskId);
    if (!entry) return undefined;
    const { task, work } = entry;
    return { ...task, stdout: work.present(task.stdout), stderr: work.present(task.stderr) };
  }

  async cancel(taskId: string): Promise<boolean> {
    const entry = this.#tasks.get(taskId);
    if (!entry || entry.task.completedAt) return false;
    Object.assign(entry.task, {
      status: 'cancelled',
      completedAt: new Date().toISOString(),
      errorMessage: 'The task was cancelled.',
    });
    entry.controller.abort();
    await entry.done;
    return true;
  }

  /** Forgets the tasks that ended at least this long ago. */
  cleanUp(maxAgeMs: number): number {
    const old = this.list().filter(
      ({ completedAt }) => completedAt && Date.now() - Date.parse(completedAt) >= maxAgeMs,
    );
    for (const { taskId } of old) this.#tasks.delete(taskId);
    return old.length;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#tasks.keys()].map((taskId) => this.cancel(taskId)));
  }
}
