package dev.rushlane;

import static dev.rushlane.Operation.await;
import static dev.rushlane.Request.encode;

import dev.rushlane.model.NewTake;
import dev.rushlane.model.Take;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Stock in documents of your own, as named under {@code [[stocks]]} in the server's config file. */
public final class StockClient {
    private final Caller caller;
    private final String name;

    StockClient(Caller caller, String name) {
        this.caller = caller;
        this.name = name;
    }

    /** A view whose calls have this deadline. */
    public StockClient withDeadline(Duration deadline) {
        return new StockClient(caller.withDeadline(deadline), name);
    }

    /** Takes units from the document {@code id}. Each key wins at most once per document. */
    public Result<Take> take(String id, String key, NewTake take) {
        return await(takeAsync(id, key, take));
    }

    public CompletableFuture<Result<Take>> takeAsync(String id, String key, NewTake take) {
        return acquisition(id, key, take).send("stock.take");
    }

    /** Sends a take again whose result was unknown, and returns that answer. */
    public Result<Take> settle(String id, String key, NewTake take) {
        return await(settleAsync(id, key, take));
    }

    public CompletableFuture<Result<Take>> settleAsync(String id, String key, NewTake take) {
        return acquisition(id, key, take).settle();
    }

    private Acquisition<Take> acquisition(String id, String key, NewTake take) {
        String path = "/v1/stocks/" + encode(name) + "/" + encode(id) + "/takes/" + encode(key);
        Request request = new Request("PUT", "stocks/" + name + "/" + id, path).body(take.asMap());
        return new Acquisition<>(caller, "stock.settle", request, Take::new, false);
    }
}
