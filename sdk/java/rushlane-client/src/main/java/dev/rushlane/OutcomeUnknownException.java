package dev.rushlane;

import dev.rushlane.model.Problem;

/** The write may have happened, or may still happen. Send it again with the same id. */
public final class OutcomeUnknownException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public OutcomeUnknownException(Problem problem, Throwable cause) {
        super("outcome_unknown", problem, cause);
    }
}
