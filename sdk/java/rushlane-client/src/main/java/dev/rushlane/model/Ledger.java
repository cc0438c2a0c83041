// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.Map;

/** A ledger's settings. */
public final class Ledger extends Model {
    /** Takes the fields under their names in the API. */
    public Ledger(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Ledger fromJson(String json) {
        return new Ledger(parse(json));
    }

    /** When it was created. */
    public Instant getCreatedAt() {
        return instant("created_at");
    }

    /** What the amounts count, such as {@code CNY} or {@code points}. */
    public String getCurrency() {
        return string("currency");
    }

    /** The ledger's name. */
    public String getName() {
        return string("name");
    }

    /** The number of decimal places in a major unit. */
    public Long getScale() {
        return optionalLong("scale");
    }
}
