package dev.rushlane;

import dev.rushlane.model.Claim;
import dev.rushlane.model.Problem;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** One claim, transfer or take: the rules for its result, and for settling an unknown one. */
final class Acquisition<T> {
    /** The server stores a transfer that it refuses with one of these. */
    private static final List<String> STORED_CODES =
            Arrays.asList("account_closed", "account_frozen", "ceiling_exceeded", "insufficient_funds");
    /** A claim or a transfer in one of these has won. A newer server may have states that mean otherwise. */
    private static final List<String> WON_STATES = Arrays.asList("held", "confirmed", "refunded");

    private final Caller caller;
    private final String settleName;
    private final Request request;
    private final Function<Map<String, Object>, T> model;
    /** False for a take, which has no state either. */
    private final boolean canRelease;

    Acquisition(
            Caller caller, String settleName, Request request, Function<Map<String, Object>, T> model,
            boolean canRelease) {
        this.caller = caller;
        this.settleName = settleName;
        this.request = request.acquisition();
        this.model = model;
        this.canRelease = canRelease;
    }

    CompletableFuture<Result<T>> send(String name) {
        return caller.start(name, it -> it.send(request, answer -> it.succeed(result(answer))));
    }

    CompletableFuture<Result<T>> settle() {
        return caller.start(settleName, it -> it.send(request, answer -> {
            // The id of a malformed or mismatched request may belong to another, so it is not released.
            if (canRelease && (answer.isRefusal() && !isStored(answer) || answer.hasCode("not_found"))) {
                release(it, answer);
            } else if (answer.isRejection() && !answer.inDoubt) {
                it.succeed(new Result.Refused<>(new Problem(answer.body)));
            } else {
                it.succeed(settled(answer));
            }
        }));
    }

    Result<T> result(Answer answer) {
        if (answer.isSuccess()) {
            Object state = answer.body.get("state");
            if ("released".equals(state) || "expired".equals(state)) {
                return new Result.Refused<>(Answer.problem(409, (String) state, "this id is " + state));
            } else if ("waiting".equals(state) || "entered".equals(state)) {
                return new Result.Deferred<>(new Claim(answer.body), answer.status == 200);
            } else if (canRelease && !WON_STATES.contains(state)) {
                String detail = "this version of the SDK does not know the state " + state;
                Problem problem = Answer.problem(answer.status, "unknown_state", detail);
                return new Result.Unknown<>(new OutcomeUnknownException(problem, null), this::settle);
            }
            return new Result.Won<>(model.apply(answer.body), answer.status == 200);
        } else if (answer.inDoubt && !isStored(answer)) {
            return unknown(answer);
        } else if (answer.isRefusal()) {
            return new Result.Refused<>(new Problem(answer.body));
        }
        throw answer.error();
    }

    private void release(Operation<Result<T>> operation, Answer refusal) {
        operation.send(new Request("POST", request.book, request.path + "/release"), released -> {
            if (released.isSuccess() || released.isRejection()) {
                operation.succeed(new Result.Refused<>(new Problem(refusal.body)));
            } else if (released.hasCode("wrong_state")) {
                // The first attempt has arrived since the refusal.
                operation.send(request, answer -> operation.succeed(settled(answer.withDoubt(answer.isRefusal()))));
            } else {
                operation.succeed(settled(released.withDoubt(released.isRefusal())));
            }
        });
    }

    /** An exception would say that nothing was done, which is true only of this attempt. */
    private Result<T> settled(Answer answer) {
        return answer.isSuccess() || answer.isRefusal() ? result(answer) : unknown(answer);
    }

    private Result<T> unknown(Answer answer) {
        return new Result.Unknown<>(answer.outcomeUnknown(), this::settle);
    }

    /** A refusal that the server has stored is final, so no earlier attempt can still win. */
    private static boolean isStored(Answer answer) {
        Object state = answer.body.get("state");
        return STORED_CODES.stream().anyMatch(answer::hasCode)
                || answer.hasCode("wrong_state") && ("released".equals(state) || "expired".equals(state));
    }
}
