package dev.rushlane.spring;

import dev.rushlane.CallListener;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;

/** Times each call. Both tags have a fixed set of values, so no book, id or user becomes a tag. */
@AutoConfiguration(
        afterName = "org.springframework.boot.actuate.autoconfigure.metrics.CompositeMeterRegistryAutoConfiguration")
@ConditionalOnClass(MeterRegistry.class)
@ConditionalOnSingleCandidate(MeterRegistry.class)
public class RushlaneMetricsAutoConfiguration {
    private record Series(String operation, String outcome) {
        Timer register(MeterRegistry registry) {
            return Timer.builder("rushlane.calls")
                    .description("Calls to Rushlane, including queueing and retries")
                    .tags("operation", operation, "outcome", outcome)
                    .register(registry);
        }
    }

    @Bean
    @ConditionalOnMissingBean(name = "rushlaneMetrics")
    CallListener rushlaneMetrics(MeterRegistry registry) {
        Map<Series, Timer> timers = new ConcurrentHashMap<>();
        return (operation, outcome, time) ->
                timers.computeIfAbsent(new Series(operation, outcome), it -> it.register(registry)).record(time);
    }
}
