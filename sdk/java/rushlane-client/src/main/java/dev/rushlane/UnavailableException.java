package dev.rushlane;

import dev.rushlane.model.Problem;

/** The call ran out of time or found the queue full. Nothing was done, so you can try again later. */
public final class UnavailableException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public UnavailableException(Problem problem, Throwable cause) {
        super("unavailable", problem, cause);
    }
}
