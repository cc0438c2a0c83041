// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

public final class Activity extends Model {
    /** Takes the fields under their names in the API. */
    public Activity(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Activity fromJson(String json) {
        return new Activity(parse(json));
    }

    /**
     * The last 120 whole seconds, oldest first. Each has the counts {@code won}, {@code replayed},
     * {@code refused} and {@code failed}, and the latencies {@code p50_ms} and {@code p99_ms}.
     */
    public List<ActivitySecond> getSeconds() {
        return models("seconds", ActivitySecond::new);
    }
}
