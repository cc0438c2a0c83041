// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

/** Whether a sale or an item accepts new claims. Any state can be changed to any other. */
public enum SaleState {
    OPEN("open"),
    PAUSED("paused"),
    CLOSED("closed"),
    /** A state that this version does not know. {@code asMap()} has its name. */
    UNRECOGNIZED("unrecognized");

    private final String value;

    SaleState(String value) {
        this.value = value;
    }

    /** The state's name in the API. */
    public String value() {
        return value;
    }

    /** The state that has this name in the API. */
    public static SaleState of(String value) {
        for (SaleState state : values()) {
            if (state.value.equals(value)) {
                return state;
            }
        }
        return UNRECOGNIZED;
    }
}
