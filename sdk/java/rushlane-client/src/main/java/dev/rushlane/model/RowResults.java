// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

/** One result per row, with totals: the rows {@code read}, and a count for each outcome. */
public final class RowResults extends Model {
    /** Takes the fields under their names in the API. */
    public RowResults(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static RowResults fromJson(String json) {
        return new RowResults(parse(json));
    }

    public List<RowResult> getResults() {
        return models("results", RowResult::new);
    }

    public long getRead() {
        return longOrZero("read");
    }

    public long getInserted() {
        return longOrZero("inserted");
    }

    public long getUpdated() {
        return longOrZero("updated");
    }

    public long getUnchanged() {
        return longOrZero("unchanged");
    }

    public long getDuplicate() {
        return longOrZero("duplicate");
    }

    public long getRejected() {
        return longOrZero("rejected");
    }
}
