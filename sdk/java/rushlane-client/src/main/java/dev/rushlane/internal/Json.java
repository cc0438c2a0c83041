package dev.rushlane.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * JSON as immutable Map, List, String, Boolean, Long, BigInteger, BigDecimal and null. No number passes
 * through a double. This class is not part of the public API.
 */
public final class Json {
    /** More digits than the largest metadata or record can hold. */
    private static final int MAX_DIGITS = 20_000;
    private static final JsonFactory FACTORY = factory();

    private Json() {}

    /** Parses one JSON object. Throws IllegalArgumentException for anything else. */
    public static Map<String, Object> parse(byte[] json) {
        try (JsonParser parser = FACTORY.createParser(json)) {
            Object value = read(parser, parser.nextToken());
            if (!(value instanceof JsonObject) || parser.nextToken() != null) {
                throw new JsonParseException(parser, "Expected one object");
            }
            return (JsonObject) value;
        } catch (IOException e) {
            throw new IllegalArgumentException("This is not a JSON object", e);
        }
    }

    /** Writes a value that {@link #copy} accepts, as UTF-8. */
    public static byte[] write(Object value) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(128);
        try (JsonGenerator generator = FACTORY.createGenerator(bytes)) {
            write(generator, copy(value));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Returns an immutable deep copy. Throws IllegalArgumentException if JSON cannot hold the value. */
    public static Object copy(Object value) {
        if (value == null || value instanceof String || value instanceof Long || value instanceof Boolean
                || value instanceof JsonObject || value instanceof BigDecimal || value instanceof BigInteger) {
            return value;
        } else if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return ((Number) value).longValue();
        } else if (value instanceof Number) {
            return new BigDecimal(value.toString());
        } else if (value instanceof Instant) {
            return value.toString();
        } else if (value instanceof Map) {
            return copyObject((Map<?, ?>) value);
        } else if (value instanceof Collection) {
            List<Object> list = new ArrayList<>(((Collection<?>) value).size());
            for (Object element : (Collection<?>) value) {
                list.add(copy(element));
            }
            return Collections.unmodifiableList(list);
        }
        throw new IllegalArgumentException("JSON cannot hold a " + value.getClass().getName());
    }

    /** The same as {@link #copy}, for an object. */
    public static Map<String, Object> copyObject(Map<?, ?> map) {
        if (map instanceof JsonObject) {
            return (JsonObject) map;
        }
        JsonObject object = new JsonObject();
        map.forEach((name, value) -> object.fields.put(name.toString(), copy(value)));
        return object;
    }

    private static JsonFactory factory() {
        // One buyer's odd metadata must not make the response to a whole batch unreadable.
        JsonFactoryBuilder builder = new JsonFactoryBuilder();
        builder.disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW);
        try {
            builder.streamReadConstraints(StreamReadConstraints.builder().maxNumberLength(MAX_DIGITS).build());
        } catch (LinkageError e) {
            // Jackson before 2.15, as in Spring Boot 2, has no limit to raise.
        }
        return builder.build();
    }

    private static Object read(JsonParser parser, JsonToken token) throws IOException {
        switch (token == null ? JsonToken.NOT_AVAILABLE : token) {
            case START_OBJECT:
                JsonObject object = new JsonObject();
                while (parser.nextToken() == JsonToken.FIELD_NAME) {
                    object.fields.put(parser.currentName(), read(parser, parser.nextToken()));
                }
                return object;
            case START_ARRAY:
                List<Object> list = new ArrayList<>();
                for (JsonToken next; (next = parser.nextToken()) != JsonToken.END_ARRAY; ) {
                    list.add(read(parser, next));
                }
                return Collections.unmodifiableList(list);
            case VALUE_STRING:
                return parser.getText();
            case VALUE_NUMBER_INT:
                boolean isBig = parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER;
                return isBig ? parser.getBigIntegerValue() : Long.valueOf(parser.getLongValue());
            case VALUE_NUMBER_FLOAT:
                try {
                    return new BigDecimal(parser.getText());
                } catch (NumberFormatException exponentTooLarge) {
                    return parser.getText();
                }
            case VALUE_TRUE:
            case VALUE_FALSE:
                return parser.getBooleanValue();
            case VALUE_NULL:
                return null;
            default:
                throw new JsonParseException(parser, "Expected a value");
        }
    }

    private static void write(JsonGenerator out, Object value) throws IOException {
        if (value instanceof String) {
            out.writeString((String) value);
        } else if (value instanceof JsonObject) {
            out.writeStartObject();
            for (Map.Entry<String, Object> field : ((JsonObject) value).fields.entrySet()) {
                out.writeFieldName(field.getKey());
                write(out, field.getValue());
            }
            out.writeEndObject();
        } else if (value instanceof List) {
            out.writeStartArray();
            for (Object element : (List<?>) value) {
                write(out, element);
            }
            out.writeEndArray();
        } else if (value instanceof BigDecimal) {
            // toString would turn 0.0000001 into 1E-7.
            BigDecimal number = (BigDecimal) value;
            boolean isPlain = number.scale() >= 0 && number.scale() <= 100;
            out.writeNumber(isPlain ? number.toPlainString() : number.toString());
        } else {
            out.writeRawValue(String.valueOf(value));
        }
    }

    /** A map that is known to be immutable throughout, so it need not be copied again. */
    private static final class JsonObject extends AbstractMap<String, Object> {
        final Map<String, Object> fields = new LinkedHashMap<>();

        @Override
        public Object get(Object name) {
            return fields.get(name);
        }

        @Override
        public Set<Map.Entry<String, Object>> entrySet() {
            return Collections.unmodifiableMap(fields).entrySet();
        }
    }
}
