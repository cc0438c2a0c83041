package dev.rushlane;

import dev.rushlane.model.Problem;

/** The request is malformed, too large, or reuses an id. Correct it. */
public final class InvalidRequestException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public InvalidRequestException(Problem problem, Throwable cause) {
        super("invalid", problem, cause);
    }
}
