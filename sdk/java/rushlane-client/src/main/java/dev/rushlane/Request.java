package dev.rushlane;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rushlane.internal.Json;
import java.io.ByteArrayOutputStream;
import java.time.Duration;

/** What to send, and how. It is not changed once it has been submitted, so every attempt is the same. */
final class Request {
    private static final String HEX = "0123456789ABCDEF";

    final String method;
    /** The key that chooses the instance, or null for a route outside the books. */
    final String book;
    final String path;
    String query = "";
    byte[] body;
    String ifMatch;
    boolean isWrite;
    boolean isBatched = true;
    /** A claim, transfer or take. Other calls go before these. */
    boolean isAcquisition;
    boolean expectsText;
    /** How long the server may rightly keep the request open, beyond the usual. */
    Duration wait = Duration.ZERO;

    Request(String method, String book, String path) {
        this.method = method;
        this.book = book;
        this.path = path;
        this.isWrite = !method.equals("GET");
    }

    Request body(Object json) {
        body = Json.write(json);
        return this;
    }

    /** Adds a parameter, unless its value is null. */
    Request query(String name, Object value) {
        if (value != null) {
            query += (query.isEmpty() ? "?" : "&") + name + "=" + encode(value.toString());
        }
        return this;
    }

    Request ifMatch(String version) {
        ifMatch = version;
        return this;
    }

    Request alone() {
        isBatched = false;
        return this;
    }

    Request readOnly() {
        isWrite = false;
        return this;
    }

    Request acquisition() {
        isAcquisition = true;
        return this;
    }

    Request expectingText() {
        expectsText = true;
        return this;
    }

    Request waiting(Duration time) {
        wait = time;
        return this;
    }

    /** An empty id or name would turn the path into that of another route. */
    boolean hasEmptySegment() {
        return path.endsWith("/") || path.contains("//");
    }

    /** About the size of what {@link #writeElement} writes. */
    int bytes(String traceparent) {
        return 40 + path.length() + query.length() + (body == null ? 0 : body.length)
                + (traceparent == null ? 0 : 17 + traceparent.length());
    }

    /** Writes this as an element of /v1/batch. The path is encoded and the trace is checked, so nothing is escaped. */
    void writeElement(ByteArrayOutputStream out, String traceparent) {
        String start = "{\"method\":\"" + method + "\",\"path\":\"" + path + query + "\""
                + (ifMatch == null ? "" : ",\"if_match\":\"" + ifMatch + "\"")
                + (traceparent == null ? "" : ",\"traceparent\":\"" + traceparent + "\"")
                + (body == null ? "" : ",\"body\":");
        out.write(start.getBytes(US_ASCII), 0, start.length());
        if (body != null) {
            out.write(body, 0, body.length);
        }
        out.write('}');
    }

    /** Percent-encodes a segment or a parameter. */
    static String encode(String text) {
        int plain = 0;
        while (plain < text.length() && isUnreserved(text.charAt(plain))) {
            plain++;
        }
        if (plain == text.length()) {
            return text;
        }
        // getBytes would turn half a surrogate pair into "?", and so into another id. The server
        // rejects a control character instead.
        if (!UTF_8.newEncoder().canEncode(text)) {
            return "%00";
        }
        StringBuilder encoded = new StringBuilder();
        for (byte b : text.getBytes(UTF_8)) {
            if (isUnreserved(b)) {
                encoded.append((char) b);
            } else {
                encoded.append('%').append(HEX.charAt(b >> 4 & 15)).append(HEX.charAt(b & 15));
            }
        }
        return encoded.toString();
    }

    private static boolean isUnreserved(int c) {
        return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
                || c == '-' || c == '_' || c == '.' || c == '~';
    }
}
