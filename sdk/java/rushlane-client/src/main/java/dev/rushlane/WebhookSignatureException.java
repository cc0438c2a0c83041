package dev.rushlane;

import dev.rushlane.model.Problem;

/** A webhook is not signed with your secret, or is too old. Respond with 401. */
public final class WebhookSignatureException extends RushlaneException {
    private static final long serialVersionUID = 1;

    public WebhookSignatureException(Problem problem, Throwable cause) {
        super("signature", problem, cause);
    }
}
