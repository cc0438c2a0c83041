package dev.rushlane.spring;

import dev.rushlane.TraceSource;
import io.micrometer.tracing.TraceContext;
import io.micrometer.tracing.Tracer;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.AnyNestedCondition;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.util.ClassUtils;

/** Takes each call's trace from Micrometer Tracing, or else from OpenTelemetry. */
@AutoConfiguration
@Conditional(RushlaneTracingAutoConfiguration.OnEitherLibrary.class)
@ConditionalOnProperty(name = "rushlane.tracing.enabled", matchIfMissing = true)
public class RushlaneTracingAutoConfiguration {
    private static final String MICROMETER = "io.micrometer.tracing.Tracer";
    private static final String OPEN_TELEMETRY = "io.opentelemetry.api.trace.Span";

    /** It asks both, because Micrometer may be idle while OpenTelemetry's agent does the tracing. */
    @Bean
    @ConditionalOnMissingBean
    TraceSource rushlaneTraceSource(ConfigurableBeanFactory beans) {
        ClassLoader loader = beans.getBeanClassLoader();
        TraceSource first = ClassUtils.isPresent(MICROMETER, loader) ? Micrometer.source(beans) : () -> null;
        TraceSource second = ClassUtils.isPresent(OPEN_TELEMETRY, loader) ? OpenTelemetry::current : () -> null;
        return () -> {
            String traceparent = first.traceparent();
            return traceparent != null ? traceparent : second.traceparent();
        };
    }

    static class OnEitherLibrary extends AnyNestedCondition {
        OnEitherLibrary() {
            super(ConfigurationPhase.PARSE_CONFIGURATION);
        }

        @ConditionalOnClass(name = MICROMETER)
        static class OnMicrometer {}

        @ConditionalOnClass(name = OPEN_TELEMETRY)
        static class OnOpenTelemetry {}
    }

    /** Each library has a class of its own, which is loaded only if the library is there. */
    private static final class Micrometer {
        static TraceSource source(ConfigurableBeanFactory beans) {
            Tracer tracer = beans.getBeanProvider(Tracer.class).getIfUnique(() -> Tracer.NOOP);
            return () -> format(tracer.currentTraceContext().context());
        }

        private static String format(TraceContext context) {
            if (context == null || context.traceId().isEmpty()) {
                return null;
            }
            // A B3 trace id may have only 64 bits.
            String padding = context.traceId().length() == 16 ? "0000000000000000" : "";
            String flags = Boolean.TRUE.equals(context.sampled()) ? "01" : "00";
            return "00-" + padding + context.traceId() + "-" + context.spanId() + "-" + flags;
        }
    }

    private static final class OpenTelemetry {
        static String current() {
            SpanContext span = Span.current().getSpanContext();
            return span.isValid()
                    ? "00-" + span.getTraceId() + "-" + span.getSpanId() + "-" + span.getTraceFlags().asHex()
                    : null;
        }
    }
}
