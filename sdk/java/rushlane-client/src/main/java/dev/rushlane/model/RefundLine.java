// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

/** A refund's units of one item. */
public final class RefundLine extends Model {
    /** Takes the fields under their names in the API. */
    public RefundLine(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static RefundLine fromJson(String json) {
        return new RefundLine(parse(json));
    }

    /** The coupon codes of those units. The field is omitted if there are none. */
    public List<String> getCodes() {
        return strings("codes");
    }

    /** The number of units refunded. */
    public long getQuantity() {
        return longOrZero("quantity");
    }

    /** The item's SKU. */
    public String getSku() {
        return string("sku");
    }
}
