// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

/** The state of a transfer. */
public enum TransferState {
    HELD("held"),
    CONFIRMED("confirmed"),
    EXPIRED("expired"),
    RELEASED("released"),
    REFUNDED("refunded"),
    REFUSED("refused"),
    /** A state that this version does not know. {@code asMap()} has its name. */
    UNRECOGNIZED("unrecognized");

    private final String value;

    TransferState(String value) {
        this.value = value;
    }

    /** The state's name in the API. */
    public String value() {
        return value;
    }

    /** The state that has this name in the API. */
    public static TransferState of(String value) {
        for (TransferState state : values()) {
            if (state.value.equals(value)) {
                return state;
            }
        }
        return UNRECOGNIZED;
    }
}
