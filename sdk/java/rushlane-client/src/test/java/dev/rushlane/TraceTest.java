package dev.rushlane;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import dev.rushlane.model.*;
import dev.rushlane.testing.RushlaneServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Follows calls to their events on a real server. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TraceTest {
    private static final NewClaim ONE = NewClaim.of("u1", Line.of("moutai"));

    @Test
    void eachCallKeepsTheTraceThatItsThreadHadWhenItWasMade() {
        ThreadLocal<String> current = new ThreadLocal<>();
        try (RushlaneServer server = Proxy.startServer();
                RushlaneClient client = connect(server, current::get)) {
            SaleClient sale = client.sale("s").withDeadline(Duration.ofSeconds(50));
            sale.create(NewSale.of(NewItem.of("moutai", 1_000)));
            Map<String, String> traces = new HashMap<>();
            List<CompletableFuture<?>> claims = new ArrayList<>();
            for (int n = 1; n <= 200; n++) {
                current.set(n % 2 == 0 ? null : trace(n));
                traces.put("o" + n, current.get());
                claims.add(sale.claimAsync("o" + n, ONE));
            }
            current.set(trace(999));
            claims.forEach(CompletableFuture::join);
            sale.claimInOrder(Map.of("ordered", ONE));
            traces.put("ordered", trace(999));

            Map<String, String> ofEvents = new HashMap<>();
            for (Event event : sale.events()) {
                if (event.getType().equals("claim.confirmed")) {
                    ofEvents.put(new Claim(event.getData()).getId(), event.getTraceparent());
                }
            }
            assertEquals(traces, ofEvents);
        }
    }

    @Test
    void aSourceThatCannotLoadItsLibraryDoesNotFailTheCall() {
        TraceSource broken = () -> {
            throw new NoClassDefFoundError("Tracer");
        };
        try (RushlaneServer server = Proxy.startServer();
                RushlaneClient client = connect(server, broken)) {
            client.sale("s").create(NewSale.of(NewItem.of("moutai", 1)));
            assertInstanceOf(Result.Won.class, client.sale("s").claim("o1", ONE));
        }
    }

    private static RushlaneClient connect(RushlaneServer server, TraceSource source) {
        return RushlaneClient.builder().urls(server.getUrl()).traceparent(source).build();
    }

    private static String trace(int n) {
        return String.format("00-%032x-00f067aa0ba902b7-01", n);
    }
}
