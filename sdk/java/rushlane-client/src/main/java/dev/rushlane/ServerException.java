package dev.rushlane;

import dev.rushlane.model.Problem;

/** The server has a fault, such as a damaged book. Tell an operator. */
public final class ServerException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public ServerException(Problem problem, Throwable cause) {
        super("server", problem, cause);
    }
}
