// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** An item to put on sale. */
public final class NewItem extends Model {
    /** Takes the fields under their names in the API. */
    public NewItem(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static NewItem fromJson(String json) {
        return new NewItem(parse(json));
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Has only the required fields. */
    public static NewItem of(String sku, long total) {
        return builder().sku(sku).total(total).build();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /** An {@code item.low_stock} event is recorded when the available units fall to this level. */
        public Builder lowStock(long lowStock) {
            fields.set("low_stock", lowStock);
            return this;
        }

        /** The caller's own data. */
        public Builder metadata(Map<String, ?> metadata) {
            fields.set("metadata", metadata);
            return this;
        }

        /** The most units of this item that one buyer may have. */
        public Builder perUser(long perUser) {
            fields.set("per_user", perUser);
            return this;
        }

        /** The item's name within the sale. */
        public Builder sku(String sku) {
            fields.set("sku", sku);
            return this;
        }

        /** How many units there are. */
        public Builder total(long total) {
            fields.set("total", total);
            return this;
        }

        public NewItem build() {
            return new NewItem(fields.require("sku", "total"));
        }
    }
}
