package dev.rushlane.spring;

import java.util.List;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** Adds the webhook endpoint to a Spring MVC application that has a webhook secret. */
@AutoConfiguration(after = RushlaneAutoConfiguration.class)
@ConditionalOnClass(RouterFunction.class)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@Conditional(RushlaneWebhookAutoConfiguration.HasSecret.class)
public class RushlaneWebhookAutoConfiguration {
    @Bean(ListenerRegistry.ENDPOINT_BEAN)
    RouterFunction<ServerResponse> rushlaneWebhook(RushlaneProperties properties, ListenerRegistry listeners) {
        RushlaneProperties.Webhook webhook = properties.webhook();
        return RouterFunctions.route().POST(webhook.path(), new WebhookHandler(webhook, listeners)).build();
    }

    /** ConditionalOnProperty would miss a YAML list. */
    static final class HasSecret extends SpringBootCondition {
        @Override
        public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
            String name = "rushlane.webhook.secrets";
            Binder binder = Binder.get(context.getEnvironment());
            return binder.bind(name, Bindable.listOf(String.class)).orElse(List.of()).isEmpty()
                    ? ConditionOutcome.noMatch(name + " is empty")
                    : ConditionOutcome.match(name + " is set");
        }
    }
}
