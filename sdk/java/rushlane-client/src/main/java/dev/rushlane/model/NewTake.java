// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

public final class NewTake extends Model {
    /** Takes the fields under their names in the API. */
    public NewTake(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static NewTake fromJson(String json) {
        return new NewTake(parse(json));
    }

    public static Builder builder() {
        return new Builder();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /** Take them only at this version of the document. The stock needs a {@code version_field}. */
        public Builder expectedVersion(long expectedVersion) {
            fields.set("expected_version", expectedVersion);
            return this;
        }

        /** The number of units. The default is 1. */
        public Builder quantity(long quantity) {
            fields.set("quantity", quantity);
            return this;
        }

        /** Further fields of the record, in up to 16 KiB of plain or Extended JSON. */
        public Builder record(Map<String, ?> record) {
            fields.set("record", record);
            return this;
        }

        public NewTake build() {
            return new NewTake(fields.require());
        }
    }
}
