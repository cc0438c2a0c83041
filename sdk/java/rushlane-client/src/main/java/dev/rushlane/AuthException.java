package dev.rushlane;

import dev.rushlane.model.Problem;

/** The key is missing or wrong, or does not allow this call. */
public final class AuthException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public AuthException(Problem problem, Throwable cause) {
        super("auth", problem, cause);
    }
}
