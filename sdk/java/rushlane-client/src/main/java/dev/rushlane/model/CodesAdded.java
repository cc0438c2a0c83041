// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

/** The result of adding coupon codes. */
public final class CodesAdded extends Model {
    /** Takes the fields under their names in the API. */
    public CodesAdded(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static CodesAdded fromJson(String json) {
        return new CodesAdded(parse(json));
    }

    /** The number of codes that were new. Each added one unit. */
    public long getAdded() {
        return longOrZero("added");
    }

    /** The new codes. Repeating the request returns them again. */
    public List<String> getCodes() {
        return strings("codes");
    }

    /** The number of codes that the item already had, or that the request listed twice. */
    public long getExisting() {
        return longOrZero("existing");
    }

    /** The id that the caller gave the request. */
    public String getId() {
        return string("id");
    }

    /** The item's SKU. */
    public String getSku() {
        return string("sku");
    }
}
