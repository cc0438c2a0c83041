package dev.rushlane;

import dev.rushlane.model.Problem;

/** A call failed. Each subclass stands for one thing that the caller should do. */
public abstract class RushlaneException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String kind;
    /** Kept as JSON, because an exception has to be serializable. */
    private final String problem;

    RushlaneException(String kind, Problem problem, Throwable cause) {
        super(problem.getCode() + ": " + problem.getDetail(), cause);
        this.kind = kind;
        this.problem = problem.toJson();
    }

    /** The subclass's name in every Rushlane SDK, such as {@code not_found}. */
    public String getKind() {
        return kind;
    }

    /** The HTTP status of the last response, or 0 if there was none. */
    public int getStatus() {
        return getProblem().getStatus();
    }

    /** A stable name for the cause, such as {@code hold_expired} or {@code queue_full}. */
    public String getCode() {
        return getProblem().getCode();
    }

    /** The server's error. If the server gave none, it has only a status, a code and a detail. */
    public Problem getProblem() {
        return Problem.fromJson(problem);
    }
}
