// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** A number of units to add to one item or, if negative, to withdraw from its available units. */
public final class Delta extends Model {
    /** Takes the fields under their names in the API. */
    public Delta(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Delta fromJson(String json) {
        return new Delta(parse(json));
    }

    /** The number of units to add, or to withdraw if negative. It must not be 0. */
    public long getDelta() {
        return longOrZero("delta");
    }

    /** The item's SKU. */
    public String getSku() {
        return string("sku");
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Has only the required fields. */
    public static Delta of(String sku, long delta) {
        return builder().sku(sku).delta(delta).build();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /** The number of units to add, or to withdraw if negative. It must not be 0. */
        public Builder delta(long delta) {
            fields.set("delta", delta);
            return this;
        }

        /** The item's SKU. */
        public Builder sku(String sku) {
            fields.set("sku", sku);
            return this;
        }

        public Delta build() {
            return new Delta(fields.require("sku", "delta"));
        }
    }
}
