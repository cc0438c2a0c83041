package com.example.shop.compare;

import com.example.shop.Purchase;
import com.example.shop.compare.LoadSupportController.Audit;
import com.example.shop.compare.LoadSupportController.Way;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** Sells out a new product through each buy endpoint, to a quarter more buyers than there are units. */
public final class Load {
    private record Attempt(boolean won, boolean soldOut, long startNanos, long endNanos) {}

    private record Round(String row, boolean isCorrect) {}

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int TIMEOUT_SECONDS = 60;

    private final String shop;
    private final ExecutorService buyers;

    private Load(String shop, ExecutorService buyers) {
        this.shop = shop;
        this.buyers = buyers;
    }

    /** The arguments are the shop's URL, the units, and the requests in flight. */
    public static void main(String[] arguments) throws Exception {
        int units = Integer.parseInt(arguments[1]);
        // The JDK keeps only five idle connections by default.
        System.setProperty("http.maxConnections", arguments[2]);
        Load load = new Load(arguments[0], Executors.newFixedThreadPool(Integer.parseInt(arguments[2])));
        int exitCode;
        try {
            exitCode = load.compare(units) ? 0 : 1;
        } catch (IOException e) {
            System.err.println("The shop at " + arguments[0] + " failed, or ./run is not running: " + e);
            exitCode = 2;
        } finally {
            load.buyers.shutdownNow();
        }
        System.exit(exitCode);
    }

    private boolean compare(int units) throws Exception {
        // In this order, Rushlane's background writes do not fall into the usual way's measured round.
        System.out.println("Warming up");
        round(Way.RUSHLANE, units);
        round(Way.USUAL, (units + 3) / 4);
        System.out.println("way         wins/s   p50 ms   p99 ms   orders lag ms   audit");
        boolean isCorrect = true;
        for (Way way : List.of(Way.USUAL, Way.RUSHLANE)) {
            Round round = round(way, units);
            System.out.println(round.row());
            isCorrect &= round.isCorrect();
        }
        return isCorrect;
    }

    private Round round(Way way, int units) throws Exception {
        String product = "load-" + UUID.randomUUID();
        String support = "/load/" + way + "/" + product;
        String orders = (way == Way.RUSHLANE ? "/api" : "/usual") + "/products/" + product + "/orders/";
        send("PUT", support, units);

        List<Callable<Attempt>> calls = IntStream.range(0, units + units / 4)
                .<Callable<Attempt>>mapToObj(n -> () -> buy(orders + "order-" + n, "buyer-" + n))
                .toList();
        long start = System.nanoTime();
        List<Attempt> attempts = new ArrayList<>();
        for (Future<Attempt> attempt : buyers.invokeAll(calls)) {
            attempts.add(attempt.get());
        }
        List<Attempt> wins = attempts.stream().filter(Attempt::won).toList();
        long lagMillis = waitForOrders(support, wins.size());

        long failed = attempts.stream().filter(it -> !it.won() && !it.soldOut()).count();
        Audit audit = JSON.readValue(send("GET", support + "/audit", null), Audit.class);
        boolean isCorrect = failed == 0 && wins.size() == units && audit.equals(new Audit(0, units, units, List.of()));
        long[] latencies = wins.stream().mapToLong(it -> it.endNanos() - it.startNanos()).sorted().toArray();
        double seconds = (wins.stream().mapToLong(Attempt::endNanos).max().orElse(System.nanoTime()) - start) / 1e9;
        String row = String.format(Locale.ROOT,
                "%-8s %,9.0f %8.1f %8.1f %15d   %s: %d wins, %d orders, %d buyers, %d left, %d failed %s",
                way.name().toLowerCase(Locale.ROOT), wins.size() / seconds, millis(latencies, 0.5),
                millis(latencies, 0.99), lagMillis, isCorrect ? "ok" : "WRONG", wins.size(), audit.orders(),
                audit.buyers(), audit.left(), failed, String.join("; ", audit.problems()));
        return new Round(row.strip(), isCorrect);
    }

    private Attempt buy(String path, String user) {
        long start = System.nanoTime();
        try {
            Purchase answer = JSON.readValue(send("PUT", path, new Purchase.Buyer(user)), Purchase.class);
            // As the page does.
            for (int tries = 0; answer.result().equals("unknown") && tries < 10; tries++) {
                answer = JSON.readValue(send("POST", path + "/settle", new Purchase.Buyer(user)), Purchase.class);
            }
            boolean soldOut = "sold_out".equals(answer.reason());
            return new Attempt(answer.result().equals("won"), soldOut, start, System.nanoTime());
        } catch (IOException e) {
            return new Attempt(false, false, start, System.nanoTime());
        }
    }

    /** Returns how long the orders took to appear, which is 0 if the first count finds them all. */
    private long waitForOrders(String support, int wins) throws IOException, InterruptedException {
        long start = System.nanoTime();
        long waited = 0;
        while (JSON.readValue(send("GET", support + "/orders", null), Long.class) < wins
                && waited < TIMEOUT_SECONDS * 1000) {
            Thread.sleep(50);
            waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
        }
        return waited;
    }

    private static double millis(long[] sortedNanos, double quantile) {
        return sortedNanos.length == 0 ? Double.NaN : sortedNanos[(int) (sortedNanos.length * quantile)] / 1e6;
    }

    /** A blocking connection for each thread leaves more of the CPU to the shop than java.net.http does. */
    private byte[] send(String method, String path, Object body) throws IOException {
        var connection = (HttpURLConnection) URI.create(shop + path).toURL().openConnection();
        connection.setRequestMethod(method);
        connection.setReadTimeout(TIMEOUT_SECONDS * 1000);
        connection.setRequestProperty("Accept", "application/json");
        if (body != null) {
            connection.setRequestProperty("Content-Type", "application/json");
            connection.setDoOutput(true);
            JSON.writeValue(connection.getOutputStream(), body);
        }
        boolean isRefusal = connection.getResponseCode() == HttpURLConnection.HTTP_CONFLICT;
        try (InputStream response = isRefusal ? connection.getErrorStream() : connection.getInputStream()) {
            return response.readAllBytes();
        }
    }
}
