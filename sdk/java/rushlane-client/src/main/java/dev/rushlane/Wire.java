package dev.rushlane;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rushlane.internal.Json;
import java.io.ByteArrayOutputStream;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** Turns calls into one HTTP request, and its response into one answer per call. */
final class Wire {
    private static final byte[] BATCH_START = "{\"requests\":[".getBytes(US_ASCII);

    private Wire() {}

    static Request request(List<Call> calls) {
        if (!calls.get(0).request.isBatched) {
            return calls.get(0).request;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream(160 * calls.size());
        out.write(BATCH_START, 0, BATCH_START.length);
        for (Call call : calls) {
            if (out.size() > BATCH_START.length) {
                out.write(',');
            }
            call.request.writeElement(out, call.traceparent);
        }
        out.write(']');
        out.write('}');
        Request batch = new Request("POST", null, "/v1/batch");
        batch.body = out.toByteArray();
        return batch;
    }

    /** A batch has no such header, because its elements without a trace would inherit it. */
    static String traceHeader(List<Call> calls) {
        return calls.get(0).request.isBatched ? null : calls.get(0).traceparent;
    }

    static List<Answer> answers(List<Call> calls, Connection.Response response) {
        Request first = calls.get(0).request;
        if (response.status / 100 != 2) {
            return Collections.nCopies(calls.size(), failure(response));
        }
        try {
            Map<String, Object> body = first.expectsText
                    ? Collections.singletonMap("text", new String(response.body, UTF_8))
                    : Json.parse(response.body);
            return first.isBatched
                    ? elements(body, calls.size())
                    : Collections.singletonList(new Answer(response.status, body, false, null));
        } catch (IllegalArgumentException e) {
            return Collections.nCopies(calls.size(), unreadable(e));
        }
    }

    /** Splits the response to a batch. Throws IllegalArgumentException if it is not one. */
    static List<Answer> elements(Map<String, Object> batch, int count) {
        Object results = batch.get("results");
        require(results instanceof List && ((List<?>) results).size() == count);
        List<Answer> answers = new ArrayList<>(count);
        for (Object element : (List<?>) results) {
            require(element instanceof Map);
            Map<?, ?> result = (Map<?, ?>) element;
            require(result.get("status") instanceof Long && result.get("body") instanceof Map);
            int status = ((Long) result.get("status")).intValue();
            Answer answer = answer(status, Json.copyObject((Map<?, ?>) result.get("body")));
            answer.tookMillis = result.get("took_ms") instanceof Long ? (Long) result.get("took_ms") : 0;
            if (status == 429 || status == 503) {
                // An element has no Retry-After.
                answer.minPauseNanos = MILLISECONDS.toNanos(ThreadLocalRandom.current().nextLong(500, 1_000));
            }
            answers.add(answer);
        }
        return answers;
    }

    static Answer unreadable(Exception cause) {
        return Answer.failure(0, "invalid_response", "the response is not one of Rushlane's", true, cause);
    }

    static Answer noResponse(String url, boolean wasSent, Throwable cause) {
        Answer answer = Answer.failure(0, "no_response", url + " did not respond: " + cause, wasSent, cause);
        answer.blamesInstance = true;
        return answer;
    }

    private static Answer failure(Connection.Response response) {
        Map<String, Object> body;
        try {
            body = Json.parse(response.body);
        } catch (IllegalArgumentException notJson) {
            body = Collections.emptyMap();
        }
        Answer answer = answer(response.status, body);
        answer.minPauseNanos = SECONDS.toNanos(retryAfterSeconds(response.retryAfter));
        answer.blamesInstance = response.status == 502;
        return answer;
    }

    private static Answer answer(int status, Map<String, Object> body) {
        if (status / 100 == 2 || body.get("code") instanceof String && body.get("status") instanceof Long) {
            return new Answer(status, body, status == 502 || status == 504, null);
        }
        // A proxy may have passed the request on before it failed.
        return Answer.failure(status, "http_" + status, "the response is not one of Rushlane's", status >= 500, null);
    }

    private static long retryAfterSeconds(String header) {
        if (header == null) {
            return 0;
        }
        try {
            return header.matches("\\d{1,9}")
                    ? Long.parseLong(header)
                    : DateTimeFormatter.RFC_1123_DATE_TIME.parse(header, Instant::from).getEpochSecond()
                            - Instant.now().getEpochSecond();
        } catch (DateTimeParseException e) {
            return 0;
        }
    }

    private static void require(boolean isWellFormed) {
        if (!isWellFormed) {
            throw new IllegalArgumentException("Expected one result per request");
        }
    }
}
