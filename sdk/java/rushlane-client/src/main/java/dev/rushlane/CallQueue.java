package dev.rushlane;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;

/** Calls that wait for a request to one instance. The transport's lock guards it. */
final class CallQueue {
    private static final int MAX_CALLS = 1_000;
    private static final int MAX_BYTES = 1_000_000;
    private static final int BATCH_SLOTS = 2;
    private static final int SINGLE_SLOTS = 64;

    final boolean isBatched;
    /** The slow book that has this queue to itself, or null. */
    final String slowBook;
    private final Deque<Call> acquisitions = new ArrayDeque<>();
    private final Deque<Call> others = new ArrayDeque<>();
    int slotsInUse;
    /** A request has a slot, and will take its calls as soon as it has a connection. */
    boolean hasRequestConnecting;

    CallQueue(boolean isBatched, String slowBook) {
        this.isBatched = isBatched;
        this.slowBook = slowBook;
    }

    void add(Call call) {
        (call.request.isAcquisition ? acquisitions : others).add(call);
    }

    boolean needsRequest() {
        return !hasRequestConnecting
                && slotsInUse < (isBatched ? BATCH_SLOTS : SINGLE_SLOTS)
                && !(acquisitions.isEmpty() && others.isEmpty());
    }

    /** Removes the calls for one request. Those that are over or past their deadline are dropped. */
    List<Call> take() {
        List<Call> calls = new ArrayList<>();
        long now = System.nanoTime();
        long bytes = 0;
        while (calls.size() < (isBatched ? MAX_CALLS : 1) && !(acquisitions.isEmpty() && others.isEmpty())) {
            Deque<Call> source = others.isEmpty() ? acquisitions : others;
            Call call = source.element();
            if (!call.isOver() && call.deadlineNanos - now > 0) {
                bytes += call.request.bytes(call.traceparent);
                if (bytes > MAX_BYTES && !calls.isEmpty()) {
                    break;
                }
                calls.add(call);
            }
            source.remove();
        }
        return calls;
    }

    /** Removes and returns the calls that match. */
    List<Call> remove(Predicate<Call> matches) {
        List<Call> removed = new ArrayList<>();
        for (Deque<Call> source : Arrays.asList(others, acquisitions)) {
            for (int left = source.size(); left > 0; left--) {
                Call call = source.remove();
                if (!call.isOver()) {
                    (matches.test(call) ? removed : source).add(call);
                }
            }
        }
        return removed;
    }
}
