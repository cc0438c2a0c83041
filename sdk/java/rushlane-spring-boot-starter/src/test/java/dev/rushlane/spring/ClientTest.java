package dev.rushlane.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rushlane.AuthException;
import dev.rushlane.CallListener;
import dev.rushlane.NotFoundException;
import dev.rushlane.RushlaneClient;
import dev.rushlane.SaleClient;
import dev.rushlane.UnavailableException;
import dev.rushlane.model.Line;
import dev.rushlane.model.NewClaim;
import dev.rushlane.model.NewItem;
import dev.rushlane.model.NewSale;
import dev.rushlane.testing.RushlaneServer;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.actuate.autoconfigure.metrics.CompositeMeterRegistryAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.metrics.MetricsAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.metrics.export.simple.SimpleMetricsExportAutoConfiguration;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.io.ClassPathResource;
import org.springframework.test.util.JsonPathExpectationsHelper;

/** The client bean, its health and its timers, against a real server. */
class ClientTest {
    private static final String KEY = "a-secret-of-the-shop";
    private static RushlaneServer server;

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(
                    RushlaneAutoConfiguration.class, RushlaneHealthAutoConfiguration.class,
                    RushlaneMetricsAutoConfiguration.class, SslAutoConfiguration.class))
            .withPropertyValues("rushlane.urls=" + server.getUrl(), "rushlane.api-key=" + KEY);

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        Programs.requireRushlane();
        String config = "[[keys]]\nname = 'shop'\nscopes = ['admin']\nsecret = '" + KEY + "'";
        server = RushlaneServer.start("--config", Files.writeString(folder.resolve("a.toml"), config).toString());
    }

    @AfterAll
    static void stop() {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void theClientUsesThePropertiesAndIsClosedWithTheContext() {
        List<RushlaneClient> clients = new ArrayList<>();
        runner.run(context -> {
            clients.add(context.getBean(RushlaneClient.class));
            assertThat(clients.get(0).key().getName()).isEqualTo("shop");
        });
        assertThatThrownBy(clients.get(0)::key).hasMessageStartingWith("client_closed");
        runner.withPropertyValues("rushlane.api-key=").run(context ->
                assertThatThrownBy(context.getBean(RushlaneClient.class)::key).isInstanceOf(AuthException.class));
    }

    @Test
    void aBadSettingStopsTheStart() {
        for (String setting : List.of("urls=localhost:8711", "deadline=0s", "max-pending=0", "ssl-bundle=absent")) {
            runner.withPropertyValues("rushlane." + setting).run(context -> assertThat(context).hasFailed());
        }
    }

    @Test
    void theApplicationsOwnClientReplacesItAndGetsTheHealthCheck() {
        RushlaneClient own = RushlaneClient.create(server.getUrl());
        runner.withBean(RushlaneClient.class, () -> own).run(context -> {
            assertThat(context).getBean(RushlaneClient.class).isSameAs(own);
            assertThat(context.getBean(HealthIndicator.class).health().getStatus()).isEqualTo(Status.UP);
        });
    }

    @Test
    void healthFollowsTheServerAndCanBeTurnedOff() {
        try (RushlaneServer other = RushlaneServer.start()) {
            Runnable stopOther = other::close;
            runner.withPropertyValues("rushlane.urls=" + other.getUrl(), "rushlane.health-deadline=1s").run(context -> {
                HealthIndicator indicator = context.getBean(HealthIndicator.class);
                assertThat(indicator.health().getStatus()).isEqualTo(Status.UP);
                stopOther.run();
                assertThat(indicator.health().getStatus()).isEqualTo(Status.DOWN);
            });
        }
        runner.withPropertyValues("management.health.rushlane.enabled=false")
                .run(context -> assertThat(context).doesNotHaveBean(HealthIndicator.class));
    }

    @Test
    void timersHaveOneSeriesForEachOperationAndOutcome() {
        List<String> heard = new ArrayList<>();
        AutoConfigurations metrics = AutoConfigurations.of(MetricsAutoConfiguration.class,
                SimpleMetricsExportAutoConfiguration.class, CompositeMeterRegistryAutoConfiguration.class);
        CallListener own = (operation, outcome, time) -> heard.add(outcome);
        runner.withConfiguration(metrics).withBean(CallListener.class, () -> own).run(context -> {
            for (String name : List.of("a", "b")) {
                SaleClient sale = context.getBean(RushlaneClient.class).sale(name);
                sale.create(NewSale.of(NewItem.of("tea", 1)));
                List.of("1", "2", "3").forEach(id -> sale.claim(id, NewClaim.of("user" + id, Line.of("tea"))));
                assertThatThrownBy(() -> sale.confirm("absent")).isInstanceOf(NotFoundException.class);
            }
            assertThat(context.getBean(MeterRegistry.class).get("rushlane.calls").timers())
                    .map(timer -> timer.getId().getTags() + " " + timer.count())
                    .containsExactlyInAnyOrder(
                            "[tag(operation=sale.create), tag(outcome=ok)] 2",
                            "[tag(operation=sale.claim), tag(outcome=won)] 2",
                            "[tag(operation=sale.claim), tag(outcome=refused)] 4",
                            "[tag(operation=sale.confirm), tag(outcome=not_found)] 2");
            assertThat(heard).hasSize(10);
        });
    }

    @Test
    void anSslBundleTrustsAPrivateCertificate(@TempDir Path folder) throws Exception {
        String certificate = folder.resolve("cert.pem").toString();
        String key = folder.resolve("key.pem").toString();
        Programs.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rushlane",
                "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key);
        try (RushlaneServer secure = RushlaneServer.start("--tls-cert", certificate, "--tls-key", key)) {
            ApplicationContextRunner https = runner.withPropertyValues("rushlane.urls=" + secure.getUrl(),
                    "spring.ssl.bundle.pem.own.truststore.certificate=file:" + certificate);
            https.withPropertyValues("rushlane.ssl-bundle=own")
                    .run(context -> assertThat(context.getBean(RushlaneClient.class).sales()).isEmpty());
            https.withPropertyValues("rushlane.deadline=300ms").run(context ->
                    assertThatThrownBy(context.getBean(RushlaneClient.class)::ready)
                            .isInstanceOf(UnavailableException.class));
        }
    }

    @Test
    void thePropertiesDoNotShowSecrets() {
        runner.withPropertyValues("rushlane.webhook.secrets=whsec_c2VjcmV0").run(context ->
                assertThat(context.getBean(RushlaneProperties.class).toString()).doesNotContain(KEY, "c2VjcmV0"));
    }

    @Test
    void editorsGetADescriptionOfEveryProperty() throws Exception {
        String metadata = new ClassPathResource("META-INF/spring-configuration-metadata.json")
                .getContentAsString(StandardCharsets.UTF_8);
        Object described = new JsonPathExpectationsHelper("$.properties[?(@.description)].name")
                .evaluateJsonPath(metadata);
        assertThat(described).isEqualTo(List.of("management.health.rushlane.enabled", "rushlane.api-key",
                "rushlane.deadline", "rushlane.health-deadline", "rushlane.max-pending", "rushlane.ssl-bundle",
                "rushlane.tracing.enabled", "rushlane.urls", "rushlane.webhook.max-body-size",
                "rushlane.webhook.path", "rushlane.webhook.secrets"));
    }
}
