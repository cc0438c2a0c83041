// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** An error. Clients must tolerate new codes and fields. */
public final class Problem extends Model {
    /** Takes the fields under their names in the API. */
    public Problem(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Problem fromJson(String json) {
        return new Problem(parse(json));
    }

    /** With {@code insufficient_funds}: the account that would pay. */
    public String getAccount() {
        return string("account");
    }

    /** With {@code sold_out} and {@code insufficient_funds}. */
    public Long getAvailable() {
        return optionalLong("available");
    }

    /** With {@code limit_reached}: the buyer's claim ids. */
    public List<String> getClaims() {
        return optionalStrings("claims");
    }

    /** A stable name for the cause, such as {@code sold_out}. */
    public String getCode() {
        return string("code");
    }

    /** A human-readable description of the cause. */
    public String getDetail() {
        return string("detail");
    }

    /** With {@code hold_expired}. */
    public Instant getExpiredAt() {
        return instant("expired_at");
    }

    /** With {@code invalid_request} and {@code too_large}: the field that caused the error. */
    public String getField() {
        return string("field");
    }

    /** With {@code insufficient_funds}. */
    public Long getFloor() {
        return optionalLong("floor");
    }

    /** With {@code sold_out}. */
    public Long getHeld() {
        return optionalLong("held");
    }

    /** With {@code limit_reached}. */
    public Long getLimit() {
        return optionalLong("limit");
    }

    /** With {@code exceeds_refundable}. */
    public Long getRefundable() {
        return optionalLong("refundable");
    }

    /**
     * With {@code sold_out}, {@code limit_reached}, {@code exceeds_refundable} and {@code
     * insufficient_funds}.
     */
    public Long getRequested() {
        return optionalLong("requested");
    }

    /** The item that the refusal is about, if it is about one. */
    public String getSku() {
        return string("sku");
    }

    /** With {@code wrong_state}: the state of the claim or transfer. */
    public String getState() {
        return string("state");
    }

    /** The HTTP status. */
    public int getStatus() {
        return (int) longOrZero("status");
    }

    /** The status in words. */
    public String getTitle() {
        return string("title");
    }

    /** With {@code limit_reached}: the units that the buyer has. */
    public Long getUsed() {
        return optionalLong("used");
    }

    /** With {@code version_mismatch}: the current version. */
    public Long getVersion() {
        return optionalLong("version");
    }
}
