package dev.rushlane;

import dev.rushlane.model.Problem;

/** The record's state or version does not allow this call, as with {@code hold_expired}. */
public final class ConflictException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public ConflictException(Problem problem, Throwable cause) {
        super("conflict", problem, cause);
    }
}
