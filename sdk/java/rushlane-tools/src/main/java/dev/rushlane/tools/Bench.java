package dev.rushlane.tools;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Keeps a number of purchases in flight, and prints how long they took. */
public final class Bench {
    private static final String USAGE = """
            Usage: bench URL SALE COUNT IN_FLIGHT
                   bench --recipe MONGODB_URI COUNT POOL
                   bench --redis REDIS_URL COUNT IN_FLIGHT""";
    private static final Duration RECIPE_LIMIT = Duration.ofSeconds(5);
    private static final Duration NO_LIMIT = Duration.ofDays(1);

    private final Shop shop;
    private final String prefix;
    private final long count;
    private final long endNanos;
    private final AtomicLong started = new AtomicLong();
    private final AtomicInteger buyers = new AtomicInteger();
    private final CompletableFuture<Void> finished = new CompletableFuture<>();

    private Bench(Shop shop, String prefix, long count, Duration limit) {
        this.shop = shop;
        this.prefix = prefix;
        this.count = count;
        this.endNanos = System.nanoTime() + limit.toNanos();
    }

    public static void main(String[] args) {
        if (args.length != 4 || !(args[2] + " " + args[3]).matches("[1-9]\\d{0,8} [1-9]\\d{0,5}")) {
            System.err.println(USAGE);
            System.exit(2);
        }
        long count = Long.parseLong(args[2]);
        int inFlight = Integer.parseInt(args[3]);
        String runId = Integer.toString(ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE), 36);
        Duration limit = args[0].equals("--recipe") ? RECIPE_LIMIT : NO_LIMIT;
        String report;
        try (Shop shop = switch (args[0]) {
            case "--recipe" -> new RecipeShop(args[1], runId, inFlight);
            case "--redis" -> new RedisShop(args[1], runId);
            default -> new RushlaneShop(args[0], args[1], inFlight);
        }) {
            long warmUpWins = new Bench(shop, runId + "-w", count / 4, limit.dividedBy(4)).run(inFlight);
            long start = System.nanoTime();
            long wins = new Bench(shop, runId + "-", count, limit).run(inFlight);
            double seconds = (System.nanoTime() - start) / 1e9;
            shop.audit(warmUpWins + wins);
            report = String.format(
                    Locale.ROOT, "{\"wins\": %d, \"seconds\": %.4f, \"warm_up_wins\": %d}", wins, seconds, warmUpWins);
        }
        System.out.println(report);
    }

    /** Returns the wins. Every purchase that starts must win. */
    private long run(int inFlight) {
        buyers.set(inFlight);
        for (int i = 0; i < inFlight; i++) {
            keepBuying();
        }
        finished.join();
        return Math.min(count, started.get());
    }

    private void keepBuying() {
        long number;
        while (!finished.isDone() && System.nanoTime() - endNanos < 0
                && (number = started.getAndIncrement()) < count) {
            CompletableFuture<?> purchase = shop.buy("o" + prefix + number, "u" + prefix + number);
            // A callback on a future that has already succeeded would deepen the stack.
            if (!purchase.isDone() || purchase.isCompletedExceptionally()) {
                purchase.thenRun(this::keepBuying).exceptionally(error -> {
                    finished.completeExceptionally(error);
                    return null;
                });
                return;
            }
        }
        if (buyers.decrementAndGet() == 0) {
            finished.complete(null);
        }
    }
}
