package dev.rushlane;

import static dev.rushlane.Proxy.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.rushlane.model.*;
import dev.rushlane.testing.RushlaneServer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.Timeout;

/** What the conformance cases leave out: threads, cancellation, closing, timeouts and size limits. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TransportTest {
    private static final NewClaim ONE = NewClaim.of("u1", Line.of("moutai"));
    private static RushlaneServer server;

    private final List<String> reported = new CopyOnWriteArrayList<>();
    private Proxy proxy;
    private RushlaneClient client;
    private SaleClient sale;

    @BeforeAll
    static void startServer() {
        server = Proxy.startServer();
    }

    @AfterAll
    static void stopServer() {
        if (server != null) {
            server.close();
        }
    }

    @BeforeEach
    void createSale(TestInfo test) throws IOException {
        proxy = new Proxy(server);
        client = RushlaneClient.builder()
                .urls(proxy.url())
                .deadline(Duration.ofSeconds(50))
                .listener((operation, outcome, duration) -> reported.add(operation + " " + outcome))
                .build();
        sale = client.sale(test.getTestMethod().orElseThrow().getName());
        sale.create(NewSale.builder().addItems(NewItem.of("moutai", 10_000)).holdSeconds(900).build());
        proxy.requests.clear();
        reported.clear();
    }

    @AfterEach
    void stop() {
        proxy.release();
        client.close();
        proxy.close();
    }

    @Test
    void aStateThatThisVersionDoesNotKnowIsNotAWin() {
        Map<String, ?> claim = Map.of("id", "o1", "state", "gifted");
        proxy.answer = Map.of("results", List.of(Map.of("status", 201, "body", claim)));
        Result<Claim> ordered = sale.claimInOrder(Map.of("o1", ONE)).get(0).get();
        for (Result<Claim> result : List.of(ordered, sale.settle("o1", ONE), sale.claim("o1", ONE))) {
            RushlaneException cause = assertInstanceOf(Result.Unknown.class, result).getCause();
            assertEquals("unknown_state", cause.getCode());
            assertTrue(cause.getMessage().contains("gifted"));
        }
        assertEquals(3, proxy.requests.size());
    }

    @Test
    void callbacksMayBlockOnTheClientAndOnEachOther() {
        // No callback gets past this until all of them are running.
        Phaser together = new Phaser(100);
        proxy.holds = request -> true;
        var states = IntStream.range(0, 100)
                .mapToObj(i -> sale.claimAsync("o" + i, ONE).thenApply(result -> {
                    together.arriveAndAwaitAdvance();
                    sale.confirm("o" + i);
                    return sale.getClaimAsync("o" + i).join().getState();
                }))
                .toList();
        proxy.release();
        states.forEach(state -> assertEquals(ClaimState.CONFIRMED, state.join()));
    }

    @Test
    void aCallbackMayCloseTheClient() {
        proxy.holds = request -> true;
        var closed = sale.claimAsync("o1", ONE).thenRun(client::close);
        var other = sale.claimAsync("o2", ONE);
        proxy.release();
        closed.join();
        assertInstanceOf(Result.Won.class, other.join());
    }

    @Test
    void aQueuedCallIsNeverSentOnceItIsCancelledOrLate() throws Exception {
        // Unlike batches, these requests keep their slots when they stall.
        proxy.holds = request -> true;
        var slots = IntStream.range(0, 64).mapToObj(i -> client.healthAsync()).toList();
        eventually(() -> proxy.requests.size() >= 64);
        assertTrue(client.keyAsync().cancel(true));
        SaleClient hurried = sale.withDeadline(Duration.ofMillis(20));
        var late = assertThrows(UnavailableException.class, () -> hurried.claimInOrder(Map.of("o1", ONE)));
        assertEquals("deadline_exceeded", late.getCode());
        proxy.release();
        slots.forEach(CompletableFuture::join);
        client.ready();
        assertEquals(Set.of("GET /healthz", "GET /readyz"), Set.copyOf(proxy.calls()));
        assertEquals(List.of("key cancelled", "sale.claim_in_order unavailable"), reported.subList(0, 2));
    }

    @Test
    void anInterruptCancelsABlockingCall() {
        Thread caller = Thread.currentThread();
        proxy.holds = request -> {
            caller.interrupt();
            return true;
        };
        assertThrows(CancellationException.class, () -> sale.claim("o1", ONE));
        assertTrue(Thread.interrupted());
        assertEquals(List.of("sale.claim cancelled"), reported);
    }

    @Test
    void closingFinishesCallsEndsLongPollsAndStopsTheThreads() throws Exception {
        proxy.holds = request -> true;
        var claim = sale.claimAsync("o1", ONE);
        var follower = CompletableFuture.supplyAsync(() -> sale.events().follow().iterator().hasNext());
        eventually(() -> proxy.requests.size() >= 2);
        var closing = CompletableFuture.runAsync(client::close, task -> new Thread(task).start());
        assertFalse(follower.join());
        assertFalse(closing.isDone());
        var rejected = assertThrows(CompletionException.class, sale.claimAsync("o2", ONE)::join);
        assertEquals("client_closed", assertInstanceOf(UnavailableException.class, rejected.getCause()).getCode());
        proxy.release();
        closing.join();
        assertInstanceOf(Result.Won.class, claim.getNow(null));
        eventually(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().matches("rushlane-(worker|timer).*")));
    }

    @Test
    void anAttemptWithoutAResponseIsSentAgain() {
        AtomicBoolean isFirst = new AtomicBoolean(true);
        proxy.holds = request -> isFirst.getAndSet(false);
        assertInstanceOf(Result.Won.class, sale.claim("o1", ONE));
        assertEquals(2, proxy.requests.size());
        assertEquals(List.of("sale.claim won"), reported);
    }

    @Test
    void anOrderedBatchInDoubtIsUnknownAndCanBeSettled() {
        proxy.holds = request -> true;
        var results = sale.withDeadline(Duration.ofSeconds(1)).claimInOrder(Map.of("o1", ONE));
        assertInstanceOf(Result.Unknown.class, results.get(0).get());
        proxy.release();
        assertInstanceOf(Result.Won.class, sale.settle("o1", ONE));
        assertEquals(1, sale.getItem("moutai").getHeld());
    }

    @Test
    void requestsKeepToTheirLimits() {
        var large = NewClaim.builder().user("u1").addItems(Line.of("moutai"))
                .metadata(Map.of("text", "x".repeat(4_000))).build();
        var tooLarge = NewClaim.builder().user("u1").addItems(Line.of("moutai"))
                .metadata(Map.of("text", "x".repeat(1_100_000))).build();
        proxy.holds = request -> true;
        List<CompletableFuture<Result<Claim>>> claims = new ArrayList<>();
        IntStream.range(0, 3_000).forEach(i -> claims.add(sale.claimAsync("o" + i, i < 2_400 ? ONE : large)));
        var alone = sale.claimAsync("too-large", tooLarge);
        proxy.release();
        claims.forEach(claim -> assertInstanceOf(Result.Won.class, claim.join()));
        var rejected = assertThrows(CompletionException.class, alone::join);
        assertInstanceOf(InvalidRequestException.class, rejected.getCause());
        for (Proxy.Seen request : proxy.requests) {
            assertTrue(request.calls().size() <= 1_000);
            assertTrue(request.bytes() < 1_050_000 || request.calls().size() == 1);
        }
    }

    @Test
    void aRedirectIsNotFollowed() {
        proxy.redirects = true;
        assertEquals(307, assertThrows(ServerException.class, client::health).getStatus());
    }

    @Test
    void aConnectionThatTheServerHasClosedIsNotDoubt() {
        RushlaneServer stopping = Proxy.startServer();
        try (RushlaneClient direct = RushlaneClient.create(stopping.getUrl())) {
            direct.health();
            stopping.close();
            SaleClient gone = direct.sale("s").withDeadline(Duration.ofMillis(300));
            assertThrows(UnavailableException.class, () -> gone.claim("o1", ONE));
        }
    }

    @Test
    void aServerThatCannotStartSaysWhy() {
        var error = assertThrows(IllegalStateException.class, () -> RushlaneServer.start("--no-such-flag"));
        assertTrue(error.getMessage().contains("--no-such-flag"), error.getMessage());
    }
}
