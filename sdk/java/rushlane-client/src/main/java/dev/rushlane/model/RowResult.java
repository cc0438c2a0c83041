// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** What happened to one row, and why if it was rejected. */
public final class RowResult extends Model {
    /** Takes the fields under their names in the API. */
    public RowResult(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static RowResult fromJson(String json) {
        return new RowResult(parse(json));
    }

    public String getOutcome() {
        return string("outcome");
    }

    public String getReason() {
        return string("reason");
    }
}
