// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A restock or a withdrawal. */
public final class Adjustment extends Model {
    /** Takes the fields under their names in the API. */
    public Adjustment(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Adjustment fromJson(String json) {
        return new Adjustment(parse(json));
    }

    /** When it was made. */
    public Instant getCreatedAt() {
        return instant("created_at");
    }

    /** The id that the caller gave it. */
    public String getId() {
        return string("id");
    }

    /** One line per SKU, sorted by SKU. */
    public List<Delta> getItems() {
        return models("items", Delta::new);
    }
}
