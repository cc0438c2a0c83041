// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Arrays;
import java.util.Map;

/** Give exactly one of the two fields. */
public final class CodeRequest extends Model {
    /** Takes the fields under their names in the API. */
    public CodeRequest(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static CodeRequest fromJson(String json) {
        return new CodeRequest(parse(json));
    }

    public static Builder builder() {
        return new Builder();
    }

    public static final class Builder {
        private final Fields fields = new Fields();

        private Builder() {}

        /**
         * Adds to {@code codes}. 1 to 1,000 codes of at most 64 bytes each. Case, spaces and hyphens are
         * ignored.
         */
        public Builder addCodes(String... codes) {
            fields.addAll("codes", Arrays.asList(codes));
            return this;
        }

        /**
         * Adds to {@code codes}. 1 to 1,000 codes of at most 64 bytes each. Case, spaces and hyphens are
         * ignored.
         */
        public Builder addCodes(Iterable<String> codes) {
            fields.addAll("codes", codes);
            return this;
        }

        /** How many unguessable codes to generate. */
        public Builder generate(long generate) {
            fields.set("generate", generate);
            return this;
        }

        public CodeRequest build() {
            return new CodeRequest(fields.require());
        }
    }
}
