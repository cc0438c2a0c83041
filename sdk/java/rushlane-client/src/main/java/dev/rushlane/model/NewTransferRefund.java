// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

public final class NewTransferRefund extends Model {
    /** Takes the fields under their names in the API. */
    public NewTransferRefund(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static NewTransferRefund fromJson(String json) {
        return new NewTransferRefund(parse(json));
    }

    public static Builder builder() {
        return new Builder();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /** The default is the whole amount that has not been refunded yet. */
        public Builder amount(long amount) {
            fields.set("amount", amount);
            return this;
        }

        public NewTransferRefund build() {
            return new NewTransferRefund(fields.require());
        }
    }
}
