package dev.rushlane;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rushlane.internal.Json;
import dev.rushlane.model.Event;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Checks the webhooks that {@code rushlane relay} sends, which follow Standard Webhooks. */
public final class Webhooks {
    private static final long TOLERANCE_SECONDS = 300;

    private Webhooks() {}

    /**
     * Returns the webhook's events: one, or those of a batch. An event can arrive more than once.
     *
     * @param secret the relay's secret, which starts with {@code whsec_}
     * @param headers the request's headers, in any case, each as a string or a collection of strings
     * @param body the request's body, exactly as it arrived
     * @throws WebhookSignatureException if the signature is wrong, or its time is off by over 5 minutes
     */
    public static List<Event> verify(String secret, Map<String, ?> headers, byte[] body) {
        return verify(Collections.singletonList(secret), headers, body);
    }

    /** Accepts a signature by any of the secrets, for use while you change the secret. */
    public static List<Event> verify(Collection<String> secrets, Map<String, ?> headers, byte[] body) {
        List<SecretKeySpec> keys = new ArrayList<>();
        secrets.forEach(secret -> keys.add(key(secret)));
        if (keys.isEmpty()) {
            throw new IllegalArgumentException("A webhook secret is required");
        }
        String timestamp = header(headers, "webhook-timestamp");
        if (!timestamp.matches("\\d{1,18}")
                || Math.abs(Instant.now().getEpochSecond() - Long.parseLong(timestamp)) > TOLERANCE_SECONDS) {
            throw rejected("webhook-timestamp is not within 5 minutes of this machine's clock");
        }
        String prefix = header(headers, "webhook-id") + "." + timestamp + ".";
        String[] signatures = header(headers, "webhook-signature").split(" ");
        for (SecretKeySpec key : keys) {
            byte[] expected = sign(key, prefix, body).getBytes(UTF_8);
            for (String signature : signatures) {
                if (MessageDigest.isEqual(expected, signature.getBytes(UTF_8))) {
                    return events(Json.parse(body));
                }
            }
        }
        throw rejected("no signature matches the secret");
    }

    private static List<Event> events(Map<String, Object> body) {
        Object batch = body.get("events");
        List<Event> events = new ArrayList<>();
        for (Object event : batch instanceof List ? (List<?>) batch : Collections.singletonList(body)) {
            events.add(new Event(Json.copyObject((Map<?, ?>) event)));
        }
        return events;
    }

    private static SecretKeySpec key(String secret) {
        try {
            return new SecretKeySpec(
                    Base64.getDecoder().decode(secret.trim().replaceFirst("^whsec_", "")), "HmacSHA256");
        } catch (IllegalArgumentException e) {
            // Its message can quote a character of the secret.
            throw new IllegalArgumentException("A webhook secret must be whsec_ and then base64");
        }
    }

    private static String sign(SecretKeySpec key, String prefix, byte[] body) {
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            mac.update(prefix.getBytes(UTF_8));
            return "v1," + Base64.getEncoder().encodeToString(mac.doFinal(body));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every Java runtime has HmacSHA256", e);
        }
    }

    private static String header(Map<String, ?> headers, String name) {
        StringJoiner values = new StringJoiner(" ");
        headers.forEach((key, value) -> {
            if (name.equalsIgnoreCase(key) && value != null) {
                Collection<?> all = value instanceof Collection ? (Collection<?>) value : Collections.singleton(value);
                all.forEach(it -> values.add(it.toString()));
            }
        });
        if (values.length() == 0) {
            throw rejected("the header " + name + " is missing");
        }
        return values.toString();
    }

    private static WebhookSignatureException rejected(String detail) {
        return new WebhookSignatureException(Answer.problem(0, "invalid_signature", detail), null);
    }
}
