package dev.rushlane;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.rushlane.internal.Json;
import dev.rushlane.testing.RushlaneServer;
import java.io.File;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** Stands before a real server, under a path prefix. It records requests, and can hold, redirect or answer them. */
final class Proxy implements AutoCloseable {
    private static final String PREFIX = "/prefix";

    static {
        System.setProperty("sun.net.httpserver.nodelay", "true");
    }

    /** Each call is a method and a path, such as "GET /healthz". A batch has those of its elements. */
    record Seen(String line, List<String> calls, int bytes) {}

    final List<Seen> requests = new CopyOnWriteArrayList<>();
    volatile Predicate<Seen> holds = request -> false;
    volatile boolean redirects;
    /** The body of a 200 to send instead of the server's response, or null. */
    volatile Map<String, ?> answer;
    private final CountDownLatch released = new CountDownLatch(1);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer http = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    private final String upstream;

    Proxy(RushlaneServer server) throws IOException {
        upstream = server.getUrl();
        http.setExecutor(threads);
        http.createContext(PREFIX, this::handle);
        http.start();
    }

    /** Skips the test if there is no binary, unless CI is set. */
    static RushlaneServer startServer() {
        assumeTrue(System.getenv("CI") != null || System.getenv("RUSHLANE_BINARY") != null
                || Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
                        .anyMatch(folder -> new File(folder, "rushlane").canExecute()),
                "rushlane is not on the PATH, and RUSHLANE_BINARY is not set");
        return RushlaneServer.start();
    }

    /** The test's own timeout ends a wait that never succeeds. */
    static void eventually(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(5);
        }
    }

    String url() {
        return "http://127.0.0.1:" + http.getAddress().getPort() + PREFIX + "/";
    }

    List<String> calls() {
        return requests.stream().flatMap(request -> request.calls.stream()).toList();
    }

    void release() {
        released.countDown();
    }

    @Override
    public void close() {
        http.stop(0);
        threads.shutdownNow();
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            String target = exchange.getRequestURI().toString().substring(PREFIX.length());
            byte[] body = exchange.getRequestBody().readAllBytes();
            String line = exchange.getRequestMethod() + " " + target;
            Seen seen = new Seen(line, target.equals("/v1/batch") ? elements(body) : List.of(line), body.length);
            boolean isHeld = holds.test(seen);
            requests.add(seen);
            if (isHeld) {
                released.await();
            }
            if (redirects) {
                exchange.getResponseHeaders().add("Location", upstream + target);
                exchange.sendResponseHeaders(307, -1);
            } else if (answer != null) {
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(Json.write(answer));
            } else {
                forward(exchange, target, body);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void forward(HttpExchange exchange, String target, byte[] body) throws IOException {
        var request = (HttpURLConnection) URI.create(upstream + target).toURL().openConnection();
        request.setRequestMethod(exchange.getRequestMethod());
        if (body.length > 0) {
            request.setRequestProperty("Content-Type", "application/json");
            request.setDoOutput(true);
            request.getOutputStream().write(body);
        }
        int status = request.getResponseCode();
        try (var response = status < 400 ? request.getInputStream() : request.getErrorStream()) {
            exchange.sendResponseHeaders(status, 0);
            response.transferTo(exchange.getResponseBody());
        }
    }

    private static List<String> elements(byte[] batch) {
        return ((List<?>) Json.parse(batch).get("requests")).stream()
                .map(it -> ((Map<?, ?>) it).get("method") + " " + ((Map<?, ?>) it).get("path"))
                .toList();
    }
}
