package dev.rushlane.spring;

import java.time.Duration;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code rushlane.*} properties.
 *
 * @param urls Base URL of each Rushlane instance.
 * @param apiKey Secret of an API key.
 * @param deadline Time allowed for each call, including its retries.
 * @param maxPending Most calls that may be unanswered. A further call fails with queue_full.
 * @param sslBundle Name of the SSL bundle for https, for example to trust a private CA.
 * @param healthDeadline Time after which the health check reports DOWN.
 * @param webhook The endpoint that feeds the listeners.
 */
@ConfigurationProperties("rushlane")
public record RushlaneProperties(
        @DefaultValue("http://127.0.0.1:8711") List<String> urls,
        String apiKey,
        @DefaultValue("10s") Duration deadline,
        @DefaultValue("10000") int maxPending,
        String sslBundle,
        @DefaultValue("2s") Duration healthDeadline,
        @DefaultValue Webhook webhook) {

    /** Leaves out the key. */
    @Override
    public String toString() {
        return "RushlaneProperties[deadline=" + deadline + ", maxPending=" + maxPending + ", " + webhook + "]";
    }

    /**
     * The {@code rushlane.webhook.*} properties.
     *
     * @param secrets Secrets that the relay may sign with. Without one, there is no endpoint.
     * @param path Path of the endpoint.
     * @param maxBodySize Largest request body that the endpoint reads.
     */
    public record Webhook(
            @DefaultValue List<String> secrets,
            @DefaultValue("/rushlane/events") String path,
            @DefaultValue("8MB") DataSize maxBodySize) {

        /** Leaves out the secrets. */
        @Override
        public String toString() {
            return "Webhook[path=" + path + "]";
        }
    }
}
