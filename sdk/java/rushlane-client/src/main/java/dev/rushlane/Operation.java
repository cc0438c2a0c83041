package dev.rushlane;

import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The future of one public method, which may send several requests in a row with one deadline and trace. */
final class Operation<T> extends CompletableFuture<T> {
    private final Transport transport;
    private final Callbacks callbacks;
    private final long deadlineNanos;
    private final String traceparent;
    private final long startNanos = System.nanoTime();
    private final CountDownLatch finished = new CountDownLatch(1);
    /** Gets the value, or else the error, and the duration. It is null once it has been called. */
    private BiConsumer<Object, Duration> observer;
    private volatile Thread starter;
    private volatile Call call;
    private volatile boolean isAwaited;
    private volatile boolean isCancelling;
    private T value;
    private RuntimeException error;
    private long endNanos;

    Operation(
            Transport transport, Callbacks callbacks, Duration deadline, String traceparent,
            BiConsumer<Object, Duration> observer) {
        this.transport = transport;
        this.callbacks = callbacks;
        this.deadlineNanos = startNanos + deadline.toNanos();
        this.traceparent = traceparent;
        this.observer = observer;
    }

    /** The blocking form of a call. It needs no callback thread, so it also works inside a callback. */
    static <T> T await(CompletableFuture<T> future) {
        if (!(future instanceof Operation)) {
            return future.join();
        }
        Operation<T> operation = (Operation<T>) future;
        operation.isAwaited = true;
        try {
            operation.finished.await();
        } catch (InterruptedException e) {
            operation.cancel(true);
            Thread.currentThread().interrupt();
            throw new CancellationException("The thread was interrupted. The outcome of a write is unknown.");
        }
        operation.report();
        if (operation.error instanceof RushlaneException) {
            // Its trace is that of a transport thread.
            operation.error.fillInStackTrace();
        }
        if (operation.error != null) {
            throw operation.error;
        }
        return operation.value;
    }

    Operation<T> start(Consumer<Operation<T>> firstStep) {
        starter = Thread.currentThread();
        firstStep.accept(this);
        starter = null;
        return this;
    }

    /** {@code next} must send another request, call {@link #succeed}, or throw. */
    void send(Request request, Consumer<Answer> next) {
        boolean isFollowUp = call != null;
        Call sent = new Call(request, deadlineNanos, traceparent, answer -> {
            try {
                if (!isCancelling) {
                    next.accept(answer);
                }
            } catch (RuntimeException e) {
                finish(null, e);
            }
        });
        call = sent;
        transport.submit(sent, isFollowUp);
        if (isCancelling) {
            transport.cancel(sent);
        }
    }

    void succeed(T result) {
        finish(result, null);
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        if (!isDone()) {
            isCancelling = true;
            transport.cancel(call);
            report(new CancellationException(), System.nanoTime());
        }
        return super.cancel(mayInterruptIfRunning);
    }

    private void finish(T result, RuntimeException failure) {
        value = result;
        error = failure;
        endNanos = System.nanoTime();
        finished.countDown();
        if (starter == Thread.currentThread()) {
            // The user does not have this future yet, so it has no callbacks.
            deliver();
        } else if (!isAwaited) {
            callbacks.execute(this::deliver);
        }
    }

    private void deliver() {
        try {
            report();
        } finally {
            if (error == null) {
                complete(value);
            } else {
                completeExceptionally(error);
            }
        }
    }

    private void report() {
        report(error == null ? value : error, endNanos);
    }

    private void report(Object outcome, long atNanos) {
        // The user may lock the future itself.
        synchronized (finished) {
            BiConsumer<Object, Duration> once = observer;
            observer = null;
            if (once != null) {
                once.accept(outcome, Duration.ofNanos(atNanos - startNanos));
            }
        }
    }
}
