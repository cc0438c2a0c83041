// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

/** A claim's units of one item. */
public final class ClaimLine extends Model {
    /** Takes the fields under their names in the API. */
    public ClaimLine(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static ClaimLine fromJson(String json) {
        return new ClaimLine(parse(json));
    }

    /**
     * The item's available units just after the claim. It is present only in the response to the
     * request that made the claim.
     */
    public Long getAvailable() {
        return optionalLong("available");
    }

    /** The coupon codes that the claim has now. The field is omitted if there are none. */
    public List<String> getCodes() {
        return strings("codes");
    }

    /** The number of units claimed. */
    public long getQuantity() {
        return longOrZero("quantity");
    }

    /** How many of the units are refunded. The field is omitted if none are. */
    public long getRefunded() {
        return longOrZero("refunded");
    }

    /** The item's SKU. */
    public String getSku() {
        return string("sku");
    }

    /**
     * The item's version just after the claim. It is present only in the response to the request that
     * made the claim.
     */
    public Long getVersion() {
        return optionalLong("version");
    }
}
