package dev.rushlane.tools;

import java.util.concurrent.CompletableFuture;

/** One way to sell a unit, for the benchmark. */
interface Shop extends AutoCloseable {
    long LARGE_STOCK = 1_000_000_000;

    /** The future fails unless the buyer wins. */
    CompletableFuture<?> buy(String order, String user);

    /** Throws unless the store shows exactly this many wins. */
    void audit(long wins);

    @Override
    void close();

    static void requireAll(long wins, long... counts) {
        for (long count : counts) {
            if (count != wins) {
                throw new IllegalStateException("The audit found " + count + " where there were " + wins + " wins");
            }
        }
    }
}
