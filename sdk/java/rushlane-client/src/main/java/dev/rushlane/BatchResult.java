package dev.rushlane;

import java.util.function.Supplier;

/** One element of an ordered batch. An error in it does not affect the others. */
public final class BatchResult<T> {
    private final String id;
    private final Supplier<Result<T>> result;

    BatchResult(String id, Supplier<Result<T>> result) {
        this.id = id;
        this.result = result;
    }

    public String getId() {
        return id;
    }

    /** Returns or throws what a single call would have. */
    public Result<T> get() {
        return result.get();
    }
}
