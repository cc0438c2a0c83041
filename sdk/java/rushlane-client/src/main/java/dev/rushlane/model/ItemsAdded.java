// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** The result of adding items. */
public final class ItemsAdded extends Model {
    /** Takes the fields under their names in the API. */
    public ItemsAdded(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static ItemsAdded fromJson(String json) {
        return new ItemsAdded(parse(json));
    }

    /** The number of items that were new. */
    public long getAdded() {
        return longOrZero("added");
    }

    /** The number of items that already existed, and were not changed. */
    public long getExisting() {
        return longOrZero("existing");
    }
}
