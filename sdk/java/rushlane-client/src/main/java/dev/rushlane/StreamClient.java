package dev.rushlane;

import static dev.rushlane.Operation.await;
import static dev.rushlane.Request.encode;

import dev.rushlane.model.RowResults;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Rows for a collection of your own, as named under {@code [[streams]]} in the server's config file. */
public final class StreamClient {
    private final Caller caller;
    private final String name;

    StreamClient(Caller caller, String name) {
        this.caller = caller;
        this.name = name;
    }

    /** A view whose calls have this deadline. */
    public StreamClient withDeadline(Duration deadline) {
        return new StreamClient(caller.withDeadline(deadline), name);
    }

    /** Writes up to 10,000 rows, and returns once they are durable. */
    public RowResults write(Collection<? extends Map<String, ?>> rows) {
        return await(writeAsync(rows));
    }

    public CompletableFuture<RowResults> writeAsync(Collection<? extends Map<String, ?>> rows) {
        Request request = new Request("POST", null, "/v1/streams/" + encode(name)).alone().body(rows);
        return caller.call("stream.write", request, RowResults::new);
    }
}
