package dev.rushlane;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** One base URL, with its queues and its idle connections. The transport's lock guards it. */
final class Instance {
    private static final long AVOID_NANOS = SECONDS.toNanos(1);
    /** A firewall may forget a connection that is idle for long, without closing it. */
    private static final long MAX_IDLE_NANOS = SECONDS.toNanos(30);
    private static final int MAX_OPEN_BATCHES = 64;
    /** Slow books leave this many of the open requests to the shared queue. */
    private static final int RESERVED_BATCHES = 8;
    private static final int MAX_SLOW_BOOKS = 32;

    final String url;
    private final Supplier<Connection> newConnection;
    private final Deque<Connection> idle = new ArrayDeque<>();
    private final CallQueue shared = new CallQueue(true, null);
    private final CallQueue unbatched = new CallQueue(false, null);
    private final Map<String, CallQueue> slow = new LinkedHashMap<>();
    long failedAtNanos = System.nanoTime() - AVOID_NANOS;
    int openBatches;

    Instance(String url, Supplier<Connection> newConnection) {
        this.url = url;
        this.newConnection = newConnection;
    }

    boolean isAvoided() {
        return System.nanoTime() - failedAtNanos < AVOID_NANOS;
    }

    CallQueue queueFor(Request request) {
        if (request.isBatched) {
            return slow.getOrDefault(request.book, shared);
        }
        // Long polls would use up the slots of the other calls.
        return request.wait.isZero() ? unbatched : new CallQueue(false, null);
    }

    List<CallQueue> queues() {
        List<CallQueue> queues = new ArrayList<>();
        queues.add(shared);
        queues.add(unbatched);
        queues.addAll(slow.values());
        return queues;
    }

    boolean hasRoomFor(CallQueue queue) {
        return !queue.isBatched || openBatches < MAX_OPEN_BATCHES - (queue == shared ? 0 : RESERVED_BATCHES);
    }

    boolean isSlow(String book) {
        return slow.containsKey(book);
    }

    /** Gives the book a queue of its own. At the limit, books that have no calls give theirs up. */
    void markSlow(String book, Predicate<String> hasCalls) {
        if (isSlow(book)) {
            return;
        }
        if (slow.size() == MAX_SLOW_BOOKS) {
            slow.keySet().removeIf(hasCalls.negate());
        }
        if (slow.size() < MAX_SLOW_BOOKS) {
            CallQueue own = new CallQueue(true, book);
            shared.remove(call -> call.request.book.equals(book)).forEach(own::add);
            slow.put(book, own);
        }
    }

    /** Moves the queue's book, if it has one, back to the shared queue. */
    void markFast(CallQueue queue) {
        if (slow.remove(queue.slowBook, queue)) {
            queue.remove(call -> true).forEach(shared::add);
        }
    }

    Connection takeConnection() {
        while (!idle.isEmpty() && System.nanoTime() - idle.getLast().idleSinceNanos > MAX_IDLE_NANOS) {
            idle.removeLast().close();
        }
        return idle.isEmpty() ? newConnection.get() : idle.removeFirst();
    }

    void keepConnection(Connection connection) {
        if (!connection.isClosed()) {
            connection.idleSinceNanos = System.nanoTime();
            idle.addFirst(connection);
        }
    }

    void closeIdleConnections() {
        idle.forEach(Connection::close);
        idle.clear();
    }
}
