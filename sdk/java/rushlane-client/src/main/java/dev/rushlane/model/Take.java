// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** Units that were taken from a stock document. */
public final class Take extends Model {
    /** Takes the fields under their names in the API. */
    public Take(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Take fromJson(String json) {
        return new Take(parse(json));
    }

    /** The stock document's id. */
    public String getId() {
        return string("id");
    }

    /** The key under which the units were taken. */
    public String getKey() {
        return string("key");
    }

    /** The number of units. */
    public long getQuantity() {
        return longOrZero("quantity");
    }

    /** The units that were left just after this take. A replay does not have it. */
    public Long getStock() {
        return optionalLong("stock");
    }

    /** The document's version just after this take, if it has one. A replay does not have it. */
    public Long getVersion() {
        return optionalLong("version");
    }
}
