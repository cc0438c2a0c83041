package dev.rushlane;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Completes the user's futures, away from the transport. One worker is enough while callbacks are quick,
 * and costs far less than a handover for each call. When callbacks block, it adds workers.
 */
final class Callbacks {
    private static final long CHECK_MILLIS = 10;

    private final Threads threads;
    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private long started;
    private int workers;
    /** False once a worker has left, because those that remain may all be blocked. */
    private boolean hasFreshWorker;
    private boolean isCheckScheduled;

    Callbacks(Threads threads) {
        this.threads = threads;
    }

    synchronized void execute(Runnable task) {
        tasks.add(task);
        if (!hasFreshWorker) {
            addWorker();
        }
        if (!isCheckScheduled) {
            scheduleCheck();
        }
    }

    /** Waits until every task has started. */
    synchronized void drain() {
        Threads.waitUntil(this, tasks::isEmpty);
    }

    private void scheduleCheck() {
        long startedBefore = started;
        int waiting = tasks.size();
        isCheckScheduled = true;
        threads.schedule(() -> check(startedBefore, waiting), CHECK_MILLIS, MILLISECONDS);
    }

    private synchronized void check(long startedBefore, int waiting) {
        isCheckScheduled = false;
        if (tasks.isEmpty()) {
            return;
        }
        scheduleCheck();
        long progress = started - startedBefore;
        if (progress < waiting) {
            // At most one task for each worker means that they block, and are not just short of CPU time.
            for (int more = progress <= workers ? Math.min(workers, tasks.size()) : 1; more > 0; more--) {
                addWorker();
            }
        }
    }

    private void addWorker() {
        threads.execute(() -> {
            for (Runnable task; (task = next()) != null; ) {
                task.run();
                // A callback may have left the flag set, which would cancel the next one's blocking calls.
                Thread.interrupted();
            }
        });
        workers++;
        hasFreshWorker = true;
    }

    private synchronized Runnable next() {
        Runnable task = tasks.poll();
        if (task == null) {
            workers--;
            hasFreshWorker = false;
        } else {
            started++;
            if (tasks.isEmpty()) {
                notifyAll();
            }
        }
        return task;
    }
}
