package dev.rushlane.spring;

import dev.rushlane.CallListener;
import dev.rushlane.RushlaneClient;
import dev.rushlane.TraceSource;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.annotation.Bean;
import org.springframework.util.StringUtils;

/** Makes a {@link RushlaneClient} from the properties, unless the application has one. */
@AutoConfiguration
@EnableConfigurationProperties(RushlaneProperties.class)
public class RushlaneAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    RushlaneClient rushlaneClient(
            RushlaneProperties properties,
            ObjectProvider<SslBundles> sslBundles,
            ObjectProvider<CallListener> callListeners,
            ObjectProvider<TraceSource> traceSource) {
        RushlaneClient.Builder builder = RushlaneClient.builder()
                .urls(properties.urls())
                .apiKey(properties.apiKey())
                .deadline(properties.deadline())
                .maxPending(properties.maxPending())
                .traceparent(traceSource.getIfAvailable());
        if (StringUtils.hasText(properties.sslBundle())) {
            builder.sslContext(sslBundles.getObject().getBundle(properties.sslBundle()).createSslContext());
        }
        List<CallListener> all = callListeners.orderedStream().toList();
        if (!all.isEmpty()) {
            builder.listener((operation, outcome, time) -> all.forEach(it -> it.onCall(operation, outcome, time)));
        }
        return builder.build();
    }

    @Bean
    ListenerRegistry rushlaneListenerRegistry(ConfigurableListableBeanFactory beans) {
        return new ListenerRegistry(beans);
    }
}
