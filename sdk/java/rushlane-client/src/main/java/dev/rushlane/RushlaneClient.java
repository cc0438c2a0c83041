package dev.rushlane;

import static dev.rushlane.Operation.await;

import dev.rushlane.model.Health;
import dev.rushlane.model.Key;
import dev.rushlane.model.Ledger;
import dev.rushlane.model.Sale;
import dev.rushlane.model.SaleState;
import java.net.URL;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;

/**
 * A client for one Rushlane deployment. Make one and share it between threads, because it batches the
 * calls that are made at the same time.
 *
 * <p>Every call has a blocking form, and a form ending in {@code Async}. If you cancel its future or
 * interrupt its thread, the outcome of a write is unknown.
 */
public final class RushlaneClient implements AutoCloseable {
    private final Caller caller;
    private final Runnable closer;

    private RushlaneClient(Caller caller, Runnable closer) {
        this.caller = caller;
        this.closer = closer;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** A client with the default settings and no API key. */
    public static RushlaneClient create(String... urls) {
        return builder().urls(urls).build();
    }

    /** A view whose calls have this deadline. It shares everything else, so closing it closes this client. */
    public RushlaneClient withDeadline(Duration deadline) {
        return new RushlaneClient(caller.withDeadline(deadline), closer);
    }

    public SaleClient sale(String name) {
        return new SaleClient(caller, name, null);
    }

    public LedgerClient ledger(String name) {
        return new LedgerClient(caller, name);
    }

    public StockClient stock(String name) {
        return new StockClient(caller, name);
    }

    public StreamClient stream(String name) {
        return new StreamClient(caller, name);
    }

    public Pager<Sale> sales() {
        return sales(null, null);
    }

    /** The sales in one state, or those whose name starts with a prefix, or both. Null means any. */
    public Pager<Sale> sales(SaleState state, String prefix) {
        String stateName = state == null ? null : state.value();
        return Pager.of(caller, "sales",
                () -> get("/v1/sales").query("state", stateName).query("prefix", prefix), Sale::new);
    }

    public Pager<Ledger> ledgers() {
        return ledgers(null);
    }

    /** The ledgers whose name starts with a prefix. Null means any. */
    public Pager<Ledger> ledgers(String prefix) {
        return Pager.of(caller, "ledgers", () -> get("/v1/ledgers").query("prefix", prefix), Ledger::new);
    }

    /** The name, the scopes and the books of this client's API key. */
    public Key key() {
        return await(keyAsync());
    }

    public CompletableFuture<Key> keyAsync() {
        return caller.call("key", get("/v1/key"), Key::new);
    }

    /** Returns if an instance is serving, and throws {@link UnavailableException} if not. */
    public Health health() {
        return await(healthAsync());
    }

    public CompletableFuture<Health> healthAsync() {
        return caller.call("health", get("/healthz"), Health::new);
    }

    /** Returns if an instance can reach its store, and throws {@link UnavailableException} if not. */
    public Health ready() {
        return await(readyAsync());
    }

    public CompletableFuture<Health> readyAsync() {
        return caller.call("ready", get("/readyz"), Health::new);
    }

    /** One instance's metrics, in Prometheus's text format. */
    public String metrics() {
        return await(metricsAsync());
    }

    public CompletableFuture<String> metricsAsync() {
        return caller.call("metrics", get("/metrics").expectingText(), body -> (String) body.get("text"));
    }

    /**
     * Waits for the pending calls, and stops the client's threads. Long polls, audits and later calls fail
     * with {@link UnavailableException} and the code {@code client_closed}.
     */
    @Override
    public void close() {
        closer.run();
    }

    private static Request get(String path) {
        return new Request("GET", null, path).alone();
    }

    /** Only the URLs are required. A bad setting throws IllegalArgumentException. */
    public static final class Builder {
        private final Map<String, URL> urls = new LinkedHashMap<>();
        private String apiKey;
        private Duration deadline = Duration.ofSeconds(10);
        private int maxPending = 10_000;
        private SSLSocketFactory tls;
        private CallListener listener;
        private TraceSource traceSource;

        private Builder() {}

        /** The base URL of each instance. Each book is sent to one of them, with the others as fallbacks. */
        public Builder urls(String... baseUrls) {
            return urls(Arrays.asList(baseUrls));
        }

        public Builder urls(Collection<String> baseUrls) {
            urls.clear();
            for (String url : baseUrls) {
                String trimmed = url.replaceAll("/+$", "");
                urls.put(trimmed, Settings.baseUrl(trimmed));
            }
            return this;
        }

        /** The secret of an API key. Null or empty means none. */
        public Builder apiKey(String secret) {
            apiKey = Settings.apiKey(secret);
            return this;
        }

        /** The time for each call, with its retries. The default is 10 seconds. */
        public Builder deadline(Duration time) {
            deadline = time;
            return this;
        }

        /** The most unanswered calls. A further one fails with {@code queue_full}. The default is 10,000. */
        public Builder maxPending(int calls) {
            if (calls < 1) {
                throw new IllegalArgumentException("maxPending must be at least 1");
            }
            maxPending = calls;
            return this;
        }

        /** Trusts only the certificates in this PEM file, such as that of a private CA. */
        public Builder caFile(Path pem) {
            return sslContext(Settings.trusting(pem));
        }

        /** Uses this context for https. The host name is still checked. */
        public Builder sslContext(SSLContext context) {
            tls = context.getSocketFactory();
            return this;
        }

        public Builder listener(CallListener callListener) {
            listener = callListener;
            return this;
        }

        /** Sends each call with the W3C trace context that this returns on the caller's thread. Null means none. */
        public Builder traceparent(TraceSource source) {
            traceSource = source;
            return this;
        }

        /** Opens no connection. The first call does. */
        public RushlaneClient build() {
            if (urls.isEmpty()) {
                throw new IllegalArgumentException("A client needs at least one URL");
            }
            String key = apiKey;
            SSLSocketFactory factory = tls;
            List<Instance> instances = new ArrayList<>();
            urls.forEach((text, url) -> instances.add(new Instance(text, () -> new Connection(url, key, factory))));
            Threads threads = new Threads();
            Transport transport = new Transport(new Router(instances), threads, maxPending);
            Callbacks callbacks = new Callbacks(threads);
            return new RushlaneClient(new Caller(transport, callbacks, listener, traceSource, deadline, false), () -> {
                transport.close();
                callbacks.drain();
                threads.close();
            });
        }
    }
}
