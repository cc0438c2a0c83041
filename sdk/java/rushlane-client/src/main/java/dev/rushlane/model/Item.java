// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** An item and its stock. {@code total} is always {@code available + held + sold}. */
public final class Item extends Model {
    /** Takes the fields under their names in the API. */
    public Item(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Item fromJson(String json) {
        return new Item(parse(json));
    }

    /** Units on sale. */
    public long getAvailable() {
        return longOrZero("available");
    }

    /** Whether each unit is a coupon code. */
    public boolean hasCodes() {
        return bool("has_codes");
    }

    /** Units in held claims. */
    public long getHeld() {
        return longOrZero("held");
    }

    /** An {@code item.low_stock} event is recorded when the available units fall to this level. */
    public Long getLowStock() {
        return optionalLong("low_stock");
    }

    /** The caller's own data. */
    public Map<String, Object> getMetadata() {
        return object("metadata");
    }

    /** The most units of this item that one buyer may have. */
    public Long getPerUser() {
        return optionalLong("per_user");
    }

    /** The item's name within the sale. */
    public String getSku() {
        return string("sku");
    }

    /** Units in confirmed claims, and those refunded without restock. */
    public long getSold() {
        return longOrZero("sold");
    }

    /** Whether the item accepts claims. The sale must accept them too. */
    public SaleState getState() {
        return SaleState.of(string("state"));
    }

    /** The total number of units. */
    public long getTotal() {
        return longOrZero("total");
    }

    /** Starts at 1 and rises with every change of the item, claims included. */
    public long getVersion() {
        return longOrZero("version");
    }
}
