package dev.rushlane.spring;

import dev.rushlane.RushlaneClient;
import dev.rushlane.RushlaneException;
import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;

/** Reports UP while an instance can reach its store. */
@AutoConfiguration(after = RushlaneAutoConfiguration.class)
@ConditionalOnClass({HealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
@ConditionalOnSingleCandidate(RushlaneClient.class)
public class RushlaneHealthAutoConfiguration {
    @Bean
    @ConditionalOnEnabledHealthIndicator("rushlane")
    @ConditionalOnMissingBean(name = "rushlaneHealthIndicator")
    HealthIndicator rushlaneHealthIndicator(RushlaneClient client, RushlaneProperties properties) {
        RushlaneClient probe = client.withDeadline(properties.healthDeadline());
        return () -> {
            try {
                probe.ready();
                return Health.up().build();
            } catch (RushlaneException e) {
                return Health.down(e).withDetail("code", e.getCode()).build();
            }
        };
    }
}
