// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

public final class Health extends Model {
    /** Takes the fields under their names in the API. */
    public Health(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Health fromJson(String json) {
        return new Health(parse(json));
    }

    /** Always {@code ok}. */
    public String getStatus() {
        return string("status");
    }
}
