// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.time.Instant;
import java.util.Map;

/** One change of a book. */
public final class Event extends Model {
    /** Takes the fields under their names in the API. */
    public Event(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Event fromJson(String json) {
        return new Event(parse(json));
    }

    /** When it happened. */
    public Instant getAt() {
        return instant("at");
    }

    /**
     * The object that the event is about, such as the claim or the item, as it was just after the
     * change.
     */
    public Map<String, Object> getData() {
        return object("data");
    }

    /**
     * The event's id. It never changes, and ids sort in the order in which the book's events happened.
     * It is also the cursor for reading the events after this one.
     */
    public String getId() {
        return string("id");
    }

    /**
     * The W3C {@code traceparent} of the request that caused the event. It is omitted if there was
     * none.
     */
    public String getTraceparent() {
        return string("traceparent");
    }

    /** What happened, as {@code noun.verb}, such as {@code claim.confirmed}. */
    public String getType() {
        return string("type");
    }

    /** The book, such as {@code sales/double11}. */
    public String getBook() {
        return string("book");
    }
}
