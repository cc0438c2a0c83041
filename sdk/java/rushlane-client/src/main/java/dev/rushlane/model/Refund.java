// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A refund of a claim. */
public final class Refund extends Model {
    /** Takes the fields under their names in the API. */
    public Refund(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Refund fromJson(String json) {
        return new Refund(parse(json));
    }

    /** The claim's id. */
    public String getClaim() {
        return string("claim");
    }

    /** When it was made. */
    public Instant getCreatedAt() {
        return instant("created_at");
    }

    /** The id that the caller gave it. */
    public String getId() {
        return string("id");
    }

    /** What this refund gave back, one line per SKU. */
    public List<RefundLine> getItems() {
        return models("items", RefundLine::new);
    }

    /** Whether the units went back on sale. */
    public boolean isRestock() {
        return bool("restock");
    }

    /** The claim's current state, which is {@code refunded} once all its units have been refunded. */
    public ClaimState getState() {
        return ClaimState.of(string("state"));
    }
}
