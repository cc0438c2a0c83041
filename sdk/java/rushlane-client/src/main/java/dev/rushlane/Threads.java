package dev.rushlane;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** A client's timer, and its pool for requests and callbacks. All are daemon threads, started on demand. */
final class Threads {
    private final ExecutorService pool = Executors.newCachedThreadPool(named("rushlane-worker-"));
    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, named("rushlane-timer-"));

    Threads() {
        timer.setRemoveOnCancelPolicy(true);
    }

    void execute(Runnable task) {
        pool.execute(task);
    }

    Future<?> schedule(Runnable task, long delay, TimeUnit unit) {
        return timer.schedule(task, delay, unit);
    }

    /** Gives running callbacks a second to return. It cannot wait for good, as one may be the caller. */
    void close() {
        timer.shutdownNow();
        pool.shutdown();
        try {
            pool.awaitTermination(1, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Waits on a monitor that the caller holds. An interrupt is kept for later. */
    static void waitUntil(Object monitor, BooleanSupplier condition) {
        boolean wasInterrupted = false;
        while (!condition.getAsBoolean()) {
            try {
                monitor.wait();
            } catch (InterruptedException e) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static ThreadFactory named(String prefix) {
        AtomicInteger count = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(task, prefix + count.incrementAndGet());
            thread.setDaemon(true);
            return thread;
        };
    }
}
