package dev.rushlane;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.regex.Pattern;

/** Starts operations with one deadline. Every resource holds one. */
final class Caller {
    private static final Duration MAX_DEADLINE = Duration.ofDays(365);
    /** A value that matches needs no escapes in JSON or in a header. */
    private static final Pattern TRACEPARENT =
            Pattern.compile("(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}");

    private final Transport transport;
    private final Callbacks callbacks;
    private final CallListener listener;
    private final TraceSource traceSource;
    private final Duration deadline;
    /** Whether the deadline is one for particular calls, and not the client's default. */
    final boolean hasOwnDeadline;

    Caller(
            Transport transport, Callbacks callbacks, CallListener listener, TraceSource traceSource,
            Duration deadline, boolean isOwn) {
        if (deadline.isNegative() || deadline.isZero()) {
            throw new IllegalArgumentException("The deadline must be positive");
        }
        this.transport = transport;
        this.callbacks = callbacks;
        this.listener = listener;
        this.traceSource = traceSource;
        this.deadline = deadline.compareTo(MAX_DEADLINE) > 0 ? MAX_DEADLINE : deadline;
        this.hasOwnDeadline = isOwn;
    }

    Caller withDeadline(Duration newDeadline) {
        return new Caller(transport, callbacks, listener, traceSource, newDeadline, true);
    }

    Duration deadline() {
        return deadline;
    }

    /** Sends one request, and makes a model of the response. */
    <T> CompletableFuture<T> call(String name, Request request, Function<Map<String, Object>, T> model) {
        return start(name, it -> it.send(request, answer -> it.succeed(model.apply(answer.bodyFor(request)))));
    }

    <T> CompletableFuture<T> start(String name, Consumer<Operation<T>> firstStep) {
        return new Operation<T>(
                        transport, callbacks, deadline, currentTrace(),
                        listener == null ? null : (it, time) -> report(name, it, time))
                .start(firstStep);
    }

    /** Tracing must never fail a call, so an error or a malformed value means no trace. */
    private String currentTrace() {
        try {
            String value = traceSource == null ? null : traceSource.traceparent();
            return value != null && TRACEPARENT.matcher(value).matches() ? value : null;
        } catch (Exception | Error e) {
            Logger.getLogger("dev.rushlane").log(Level.FINE, "A TraceSource failed", e);
            return null;
        }
    }

    private void report(String name, Object outcome, Duration duration) {
        try {
            listener.onCall(name, describe(outcome), duration);
        } catch (RuntimeException | Error e) {
            Logger.getLogger("dev.rushlane").log(Level.WARNING, "A CallListener failed", e);
        }
    }

    private static String describe(Object outcome) {
        if (outcome instanceof Result) {
            return ((Result<?>) outcome)
                    .match(won -> "won", deferred -> "deferred", refused -> "refused", unknown -> "unknown");
        } else if (outcome instanceof RushlaneException) {
            return ((RushlaneException) outcome).getKind();
        } else if (outcome instanceof CancellationException) {
            return "cancelled";
        }
        return outcome instanceof RuntimeException ? "server" : "ok";
    }
}
