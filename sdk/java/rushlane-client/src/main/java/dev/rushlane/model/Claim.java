// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** A claim that won. */
public final class Claim extends Model {
    /** Takes the fields under their names in the API. */
    public Claim(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Claim fromJson(String json) {
        return new Claim(parse(json));
    }

    /** When it won. */
    public Instant getCreatedAt() {
        return instant("created_at");
    }

    /** When the hold expires or expired. It is present only while the claim is held or expired. */
    public Instant getExpiresAt() {
        return instant("expires_at");
    }

    /** The id that the caller gave it. */
    public String getId() {
        return string("id");
    }

    /** One line per SKU. */
    public List<ClaimLine> getItems() {
        return models("items", ClaimLine::new);
    }

    /** The caller's own data. */
    public Map<String, Object> getMetadata() {
        return object("metadata");
    }

    /** The claim's current state. */
    public ClaimState getState() {
        return ClaimState.of(string("state"));
    }

    /** The buyer. There is none if the id was released before any claim won under it. */
    public String getUser() {
        return string("user");
    }
}
