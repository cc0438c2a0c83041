package dev.rushlane.spring;

import static org.assertj.core.api.Assertions.assertThat;

import brave.Tracing;
import brave.propagation.TraceContext;
import dev.rushlane.RushlaneClient;
import dev.rushlane.SaleClient;
import dev.rushlane.TraceSource;
import dev.rushlane.model.NewItem;
import dev.rushlane.model.NewSale;
import dev.rushlane.testing.RushlaneServer;
import io.micrometer.tracing.Tracer;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.actuate.autoconfigure.tracing.BraveAutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;

/** The trace that each library has on the caller's thread reaches the call's event. */
class TracingTest {
    private static final String TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
    private static final String SPAN_ID = "00f067aa0ba902b7";
    private static final String TRACEPARENT = "00-" + TRACE_ID + "-" + SPAN_ID + "-01";
    private static RushlaneServer server;

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(
                    AutoConfigurations.of(RushlaneAutoConfiguration.class, RushlaneTracingAutoConfiguration.class))
            .withPropertyValues("rushlane.urls=" + server.getUrl());

    @BeforeAll
    static void start() throws Exception {
        Programs.requireRushlane();
        server = RushlaneServer.start();
    }

    @AfterAll
    static void stop() {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void micrometerGivesTheTraceEvenIfItsIdIsShortOrItIsNotSampled() {
        runner.withConfiguration(AutoConfigurations.of(BraveAutoConfiguration.class)).run(context -> {
            assertThat(traceOfAnEvent(context)).isNull();
            var current = context.getBean(Tracing.class).currentTraceContext();
            var span = TraceContext.newBuilder().traceId(0xa3ce929d0e0e4736L).spanId(0x00f067aa0ba902b7L);
            assertThat(traceOfAnEvent(context, current.newScope(span.sampled(false).build())))
                    .isEqualTo("00-0000000000000000a3ce929d0e0e4736-" + SPAN_ID + "-00");
            span.traceIdHigh(0x4bf92f3577b34da6L).sampled(true);
            assertThat(traceOfAnEvent(context, current.newScope(span.build()))).isEqualTo(TRACEPARENT);
        });
    }

    @Test
    void openTelemetryGivesTheTraceIfMicrometerHasNone() {
        for (ApplicationContextRunner it : List.of(runner, runner.withBean(Tracer.class, () -> Tracer.NOOP))) {
            it.run(context -> {
                assertThat(traceOfAnEvent(context)).isNull();
                assertThat(traceOfAnEvent(context, openTelemetrySpan())).isEqualTo(TRACEPARENT);
            });
        }
    }

    @Test
    void theApplicationsOwnSourceReplacesThem() {
        String own = TRACEPARENT.replace("4bf9", "1111");
        runner.withBean(TraceSource.class, () -> () -> own)
                .run(context -> assertThat(traceOfAnEvent(context, openTelemetrySpan())).isEqualTo(own));
    }

    @Test
    void itCanBeTurnedOff() {
        runner.withPropertyValues("rushlane.tracing.enabled=false")
                .run(context -> assertThat(traceOfAnEvent(context, openTelemetrySpan())).isNull());
    }

    private static AutoCloseable openTelemetrySpan() {
        return Span.wrap(SpanContext.create(TRACE_ID, SPAN_ID, TraceFlags.getSampled(), TraceState.getDefault()))
                .makeCurrent();
    }

    private static String traceOfAnEvent(ApplicationContext context, AutoCloseable scope) throws Exception {
        try (scope) {
            return traceOfAnEvent(context);
        }
    }

    private static String traceOfAnEvent(ApplicationContext context) {
        SaleClient sale = context.getBean(RushlaneClient.class).sale("s" + UUID.randomUUID());
        sale.create(NewSale.of(NewItem.of("tea", 1)));
        return sale.events().page(Duration.ZERO).getData().get(0).getTraceparent();
    }
}
