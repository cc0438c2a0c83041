package dev.rushlane;

import java.util.concurrent.Future;
import java.util.function.Consumer;

/** A request on its way through queues and retries. The transport's lock guards the fields that change. */
final class Call {
    final Request request;
    final long deadlineNanos;
    /** Null if the call has no trace. */
    final String traceparent;
    /** Runs on a thread of the transport, so it must not block or run the user's code. */
    final Consumer<Answer> onAnswer;
    Future<?> deadlineTimer;
    int pauses;
    boolean isInFlight;
    boolean inDoubt;
    Answer lastFailure;
    /** Null until the call is over. */
    Answer answer;

    Call(Request request, long deadlineNanos, String traceparent, Consumer<Answer> onAnswer) {
        this.request = request;
        this.deadlineNanos = deadlineNanos;
        this.traceparent = traceparent;
        this.onAnswer = onAnswer;
    }

    boolean isOver() {
        return answer != null;
    }
}
