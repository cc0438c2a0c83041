package dev.rushlane;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.hc.core5.http.HttpException;

/**
 * Queues, batches and retries calls, until each has one answer. All state changes go through
 * {@link #update}, under one lock. Each open request has a thread, which does its I/O outside the lock.
 */
final class Transport {
    static final String CLIENT_CLOSED = "client_closed";
    private static final long STALL_MILLIS = 250;
    /** A stalled request with more books than this says too little about which of them is slow. */
    private static final int MAX_SUSPECTED_BOOKS = 16;
    private static final long ATTEMPT_NANOS = SECONDS.toNanos(5);
    private static final long FIRST_PAUSE_NANOS = MILLISECONDS.toNanos(50);
    private static final long MAX_PAUSE_NANOS = SECONDS.toNanos(1);

    private final Router router;
    private final Threads threads;
    private final int maxPending;
    private final Set<Exchange> exchanges = new HashSet<>();
    private final Set<Call> longCalls = new HashSet<>();
    private final Map<String, Integer> pendingByBook = new HashMap<>();
    private List<Call> toDeliver = new ArrayList<>();
    private int pending;
    /** The pending calls, and those whose {@code onAnswer} has yet to return. */
    private int undelivered;
    private boolean isClosing;

    Transport(Router router, Threads threads, int maxPending) {
        this.router = router;
        this.threads = threads;
        this.maxPending = maxPending;
    }

    /** A follow-up is submitted from the {@code onAnswer} of another call, and inherits its place. */
    void submit(Call call, boolean isFollowUp) {
        Answer rejection = admit(call, isFollowUp);
        if (rejection != null) {
            call.onAnswer.accept(rejection);
        }
    }

    void cancel(Call call) {
        update(() -> abandon(call, "cancelled", "the call was cancelled"));
    }

    /** Waits for the pending calls, except for long polls and audits, and closes the connections. */
    void close() {
        update(() -> {
            isClosing = true;
            new ArrayList<>(longCalls).forEach(call -> abandon(call, CLIENT_CLOSED, "the client was closed"));
        });
        synchronized (this) {
            Threads.waitUntil(this, () -> undelivered == 0);
            new ArrayList<>(exchanges).forEach(exchange -> end(exchange, false));
            router.instances.forEach(Instance::closeIdleConnections);
        }
    }

    private synchronized Answer admit(Call call, boolean isFollowUp) {
        Request request = call.request;
        if (request.hasEmptySegment()) {
            call.answer = Answer.failure(400, "invalid_request", "an id or a name is empty", false, null);
        } else if (!isFollowUp && isClosing) {
            call.answer = Answer.failure(0, CLIENT_CLOSED, "the client was closed", false, null);
        } else if (!isFollowUp && isFull(request)) {
            call.answer = Answer.failure(0, "queue_full", "too many calls are unanswered", false, null);
        } else {
            pending++;
            undelivered++;
            if (request.isBatched) {
                pendingByBook.merge(request.book, 1, Integer::sum);
            } else if (!request.wait.isZero()) {
                longCalls.add(call);
            }
            call.deadlineTimer = later(call.deadlineNanos - System.nanoTime(), () -> expire(call));
            enqueue(call);
        }
        return call.answer;
    }

    private boolean isFull(Request request) {
        return pending >= maxPending
                || request.isBatched
                        && router.choose(request.book).isSlow(request.book)
                        && pendingByBook.getOrDefault(request.book, 0) >= Math.max(1, maxPending / 2);
    }

    private void enqueue(Call call) {
        if (!call.isOver()) {
            Instance instance = router.choose(call.request.book);
            CallQueue queue = instance.queueFor(call.request);
            queue.add(call);
            startRequest(instance, queue);
        }
    }

    private void startRequests(Instance instance) {
        instance.queues().forEach(queue -> startRequest(instance, queue));
    }

    private void startRequest(Instance instance, CallQueue queue) {
        if (pending == 0 || !queue.needsRequest() || !instance.hasRoomFor(queue)) {
            return;
        }
        Exchange exchange = new Exchange(instance, queue);
        exchanges.add(exchange);
        queue.slotsInUse++;
        queue.hasRequestConnecting = true;
        exchange.timeout = later(ATTEMPT_NANOS, () -> fail(exchange, new SocketTimeoutException("connecting")));
        if (queue.isBatched) {
            instance.openBatches++;
        }
        threads.execute(() -> run(exchange));
    }

    /** The calls stay in the queue until there is a connection, so a failure to connect leaves no doubt. */
    private void run(Exchange exchange) {
        try {
            exchange.connection.connect();
            List<Call> calls = takeCalls(exchange);
            if (!calls.isEmpty()) {
                Connection.Response response = exchange.connection.send(Wire.request(calls), Wire.traceHeader(calls));
                List<Answer> answers = Wire.answers(calls, response);
                update(() -> receive(exchange, answers));
            }
        } catch (IOException | HttpException | RuntimeException e) {
            update(() -> fail(exchange, e));
        }
    }

    private synchronized List<Call> takeCalls(Exchange exchange) {
        if (!exchanges.contains(exchange)) {
            return Collections.emptyList();
        }
        List<Call> calls = exchange.queue.take();
        if (calls.isEmpty()) {
            end(exchange, true);
        } else {
            exchange.calls = calls;
            exchange.queue.hasRequestConnecting = false;
            calls.forEach(call -> call.isInFlight = true);
            exchange.timeout.cancel(false);
            long nanos = ATTEMPT_NANOS + calls.get(0).request.wait.toNanos();
            exchange.timeout = later(nanos, () -> fail(exchange, new SocketTimeoutException("reading")));
            if (exchange.queue.isBatched) {
                exchange.stallTimer = later(MILLISECONDS.toNanos(STALL_MILLIS), () -> stall(exchange));
            }
        }
        startRequests(exchange.instance);
        return calls;
    }

    private void stall(Exchange exchange) {
        if (!exchanges.contains(exchange)) {
            return;
        }
        exchange.isStalled = true;
        exchange.queue.slotsInUse--;
        Set<String> books = new HashSet<>();
        exchange.calls.forEach(call -> books.add(call.request.book));
        if (books.size() <= MAX_SUSPECTED_BOOKS) {
            books.forEach(book -> exchange.instance.markSlow(book, pendingByBook::containsKey));
        }
        startRequests(exchange.instance);
    }

    private void fail(Exchange exchange, Exception cause) {
        if (!exchanges.contains(exchange)) {
            return;
        }
        end(exchange, false);
        boolean wasSent = !exchange.calls.isEmpty();
        List<Call> calls = wasSent ? exchange.calls : exchange.queue.remove(call -> true);
        Answer answer = Wire.noResponse(exchange.instance.url, wasSent, cause);
        avoid(exchange.instance);
        calls.forEach(call -> answerOrRetry(call, answer));
        startRequests(exchange.instance);
    }

    private void receive(Exchange exchange, List<Answer> answers) {
        if (!exchanges.contains(exchange)) {
            return;
        }
        end(exchange, true);
        Instance instance = exchange.instance;
        if (answers.get(0).blamesInstance) {
            avoid(instance);
        } else if (!exchange.isStalled) {
            instance.markFast(exchange.queue);
        }
        for (int i = 0; i < answers.size(); i++) {
            Call call = exchange.calls.get(i);
            if (answers.get(i).tookMillis >= STALL_MILLIS) {
                instance.markSlow(call.request.book, pendingByBook::containsKey);
            }
            answerOrRetry(call, answers.get(i));
        }
        startRequests(instance);
    }

    private void end(Exchange exchange, boolean keepsConnection) {
        exchanges.remove(exchange);
        exchange.timeout.cancel(false);
        if (exchange.stallTimer != null) {
            exchange.stallTimer.cancel(false);
        }
        if (exchange.calls.isEmpty()) {
            exchange.queue.hasRequestConnecting = false;
        }
        exchange.queue.slotsInUse -= exchange.isStalled ? 0 : 1;
        exchange.instance.openBatches -= exchange.queue.isBatched ? 1 : 0;
        if (keepsConnection) {
            exchange.instance.keepConnection(exchange.connection);
        } else {
            exchange.connection.close();
        }
    }

    private void avoid(Instance instance) {
        instance.failedAtNanos = System.nanoTime();
        for (CallQueue queue : instance.queues()) {
            queue.remove(call -> !router.choose(call.request.book).isAvoided()).forEach(this::enqueue);
        }
    }

    private void answerOrRetry(Call call, Answer answer) {
        if (call.isOver()) {
            return;
        }
        call.isInFlight = false;
        call.inDoubt |= answer.inDoubt;
        if (!answer.isTemporary()) {
            finish(call, answer);
            return;
        }
        call.lastFailure = answer;
        if (answer.blamesInstance && !router.choose(call.request.book).isAvoided()) {
            enqueue(call);
            return;
        }
        long ceiling = Math.min(MAX_PAUSE_NANOS, FIRST_PAUSE_NANOS << Math.min(call.pauses++, 10));
        long pause = Math.max(answer.minPauseNanos, ThreadLocalRandom.current().nextLong(ceiling));
        if (pause >= call.deadlineNanos - System.nanoTime()) {
            finish(call, answer);
        } else {
            later(pause, () -> enqueue(call));
        }
    }

    private void expire(Call call) {
        if (call.lastFailure != null && !call.isInFlight && !call.isOver()) {
            finish(call, call.lastFailure);
        } else {
            abandon(call, "deadline_exceeded", "there was no answer before the deadline");
        }
    }

    /** Other requests stay open without their calls, because their end shows whether the instance is up. */
    private void abandon(Call call, String code, String detail) {
        if (call.isOver()) {
            return;
        }
        finish(call, Answer.failure(0, code, detail, call.isInFlight, null));
        if (call.isInFlight && !call.request.wait.isZero()) {
            exchanges.stream().filter(it -> it.calls.contains(call)).findAny().ifPresent(it -> end(it, false));
        }
    }

    private void finish(Call call, Answer answer) {
        call.answer = answer.withDoubt(call.inDoubt);
        call.deadlineTimer.cancel(false);
        pending--;
        if (call.request.isBatched) {
            pendingByBook.computeIfPresent(call.request.book, (book, count) -> count == 1 ? null : count - 1);
        } else {
            longCalls.remove(call);
        }
        toDeliver.add(call);
    }

    private Future<?> later(long nanos, Runnable change) {
        return threads.schedule(() -> update(change), nanos, NANOSECONDS);
    }

    /** Makes a change under the lock, and then delivers the answers that it produced. */
    private void update(Runnable change) {
        List<Call> answered;
        synchronized (this) {
            change.run();
            if (toDeliver.isEmpty()) {
                return;
            }
            answered = toDeliver;
            toDeliver = new ArrayList<>();
        }
        try {
            answered.forEach(call -> call.onAnswer.accept(call.answer));
        } finally {
            synchronized (this) {
                undelivered -= answered.size();
                notifyAll();
            }
        }
    }

    /** One HTTP request and its response. */
    private static final class Exchange {
        final Instance instance;
        final CallQueue queue;
        final Connection connection;
        /** Empty while it is connecting. */
        List<Call> calls = Collections.emptyList();
        Future<?> timeout;
        Future<?> stallTimer;
        boolean isStalled;

        Exchange(Instance instance, CallQueue queue) {
            this.instance = instance;
            this.queue = queue;
            this.connection = instance.takeConnection();
        }
    }
}
