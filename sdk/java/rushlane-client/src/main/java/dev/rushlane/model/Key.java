// Generated from docs/openapi.json by scripts/generate-models. Do not edit.
package dev.rushlane.model;

import java.util.List;
import java.util.Map;

public final class Key extends Model {
    /** Takes the fields under their names in the API. */
    public Key(Map<String, ?> fields) {
        super(fields);
    }

    /** The reverse of {@code toJson()}. */
    public static Key fromJson(String json) {
        return new Key(parse(json));
    }

    /** The only books that the key may see and change. It is absent if the key has no such limit. */
    public List<String> getBooks() {
        return optionalStrings("books");
    }

    /** Null on a server without keys. */
    public String getName() {
        return string("name");
    }

    /** {@code admin} includes every other scope. */
    public List<String> getScopes() {
        return strings("scopes");
    }
}
