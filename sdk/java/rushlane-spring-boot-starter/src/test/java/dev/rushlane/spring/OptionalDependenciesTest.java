package dev.rushlane.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rushlane.RushlaneClient;
import dev.rushlane.TraceSource;
import dev.rushlane.testing.RushlaneServer;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;

/** Uses a JVM of its own, because a filtering class loader would still let the starter link to the jars. */
class OptionalDependenciesTest {
    private static final String OPTIONAL_JARS = "micrometer-(core|jakarta)|spring-boot-actuator|spring-web|tomcat";

    @EnableAutoConfiguration
    static class Application {
        public static void main(String[] arguments) {
            try (ConfigurableApplicationContext context = SpringApplication.run(Application.class, arguments)) {
                System.out.println("sales: " + context.getBean(RushlaneClient.class).sales().stream().count());
                TraceSource source = context.getBeanProvider(TraceSource.class).getIfAvailable(() -> () -> "off");
                System.out.println("trace: " + source.traceparent());
            }
        }

        @RushlaneListener
        void onEvent() {}
    }

    @ParameterizedTest
    @CsvSource({"micrometer-tracing|opentelemetry, off", "micrometer-tracing, null", "opentelemetry, null"})
    void itRunsWithoutOptionalJarsAndWarnsThatListenersGetNothing(String tracingJars, String trace) throws Exception {
        Programs.requireRushlane();
        String classPath = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !new File(entry).getName().matches("(" + OPTIONAL_JARS + "|" + tracingJars + ").*"))
                .collect(Collectors.joining(File.pathSeparator));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        try (RushlaneServer server = RushlaneServer.start()) {
            Process process = new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "-cp", classPath,
                            Application.class.getName(), "--rushlane.urls=" + server.getUrl(),
                            "--rushlane.webhook.secrets=whsec_c2VjcmV0")
                    .redirectErrorStream(true)
                    .start();
            assertThat(new String(process.getInputStream().readAllBytes()))
                    .contains("sales: 0", "trace: " + trace, "will get no events");
            assertThat(process.waitFor()).isZero();
        }
    }
}
