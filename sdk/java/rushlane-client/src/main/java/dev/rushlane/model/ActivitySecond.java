// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.Map;

/** What one instance answered for a book in one second. */
public final class ActivitySecond extends Model {
    /** Takes the fields under their names in the API. */
    public ActivitySecond(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static ActivitySecond fromJson(String json) {
        return new ActivitySecond(parse(json));
    }

    public long getWon() {
        return longOrZero("won");
    }

    public long getReplayed() {
        return longOrZero("replayed");
    }

    public long getRefused() {
        return longOrZero("refused");
    }

    public long getFailed() {
        return longOrZero("failed");
    }

    public double getP50Ms() {
        return doubleOrZero("p50_ms");
    }

    public double getP99Ms() {
        return doubleOrZero("p99_ms");
    }
}
