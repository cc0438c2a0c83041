// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

/** Whether the book balances, and the rest of what {@code rushlane verify --json} prints for it. */
public final class Audit extends Model {
    /** Takes the fields under their names in the API. */
    public Audit(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Audit fromJson(String json) {
        return new Audit(parse(json));
    }

    public boolean isOk() {
        return bool("ok");
    }

    public long getEntries() {
        return longOrZero("entries");
    }

    public long getWatermark() {
        return longOrZero("watermark");
    }

    public long getRecords() {
        return longOrZero("records");
    }

    public long getProblemCount() {
        return longOrZero("problem_count");
    }

    public long getRepaired() {
        return longOrZero("repaired");
    }

    public List<String> getProblems() {
        return strings("problems");
    }

    public List<String> getWarnings() {
        return strings("warnings");
    }

    public String getBook() {
        return string("book");
    }

    public Map<String, Object> getTotals() {
        return object("totals");
    }
}
