// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/**
 * A ledger to create. Amounts are always whole numbers of minor units, and these fields only
 * describe them.
 */
public final class NewLedger extends Model {
    /** Takes the fields under their names in the API. */
    public NewLedger(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static NewLedger fromJson(String json) {
        return new NewLedger(parse(json));
    }

    public static Builder builder() {
        return new Builder();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /** What the amounts count, such as {@code CNY} or {@code points}. */
        public Builder currency(String currency) {
            fields.set("currency", currency);
            return this;
        }

        /** The number of decimal places in a major unit, such as 2 if amounts are in fen or cents. */
        public Builder scale(long scale) {
            fields.set("scale", scale);
            return this;
        }

        public NewLedger build() {
            return new NewLedger(fields.require());
        }
    }
}
