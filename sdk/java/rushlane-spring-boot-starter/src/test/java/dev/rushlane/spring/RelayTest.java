package dev.rushlane.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rushlane.RushlaneClient;
import dev.rushlane.SaleClient;
import dev.rushlane.model.Claim;
import dev.rushlane.model.Line;
import dev.rushlane.model.NewClaim;
import dev.rushlane.model.NewItem;
import dev.rushlane.model.NewSale;
import dev.rushlane.testing.RushlaneServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Import;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** A whole application, fed by a real relay. */
@SpringBootTest(
        classes = RelayTest.Application.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {"server.address=127.0.0.1", "spring.main.banner-mode=off",
            "rushlane.webhook.secrets=" + RelayTest.SECRET})
class RelayTest {
    static final String SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

    @SpringBootConfiguration
    @EnableAutoConfiguration
    @Import({Shipping.class, AlwaysOk.class})
    static class Application {}

    static class Shipping {
        final List<String> users = new CopyOnWriteArrayList<>();
        final AtomicInteger failuresLeft = new AtomicInteger();

        @RushlaneListener(types = "claim.confirmed")
        void ship(Claim claim) throws Exception {
            if (claim.getId().equals("2") && failuresLeft.getAndDecrement() > 0) {
                throw new Exception("The warehouse is down");
            }
            users.add(claim.getUser());
        }
    }

    /** Many applications answer every error with 200, which must not make the relay drop an event. */
    @RestControllerAdvice
    static class AlwaysOk {
        @ExceptionHandler
        String handle(Exception e) {
            return "error";
        }
    }

    @LocalServerPort
    int port;

    @Autowired
    Shipping shipping;

    @ParameterizedTest
    @ValueSource(strings = {"# One event in each request", "batch = 100"})
    void eventsArriveInOrderAndAreSentAgainAfterAListenerThrows(String mode, @TempDir Path folder) throws Exception {
        Programs.requireRushlane();
        shipping.users.clear();
        shipping.failuresLeft.set(2);
        Path config = Files.writeString(folder.resolve("rushlane.toml"), """
                [[relays]]
                to = "http://127.0.0.1:%d/rushlane/events"
                secrets = ["%s"]
                %s
                """.formatted(port, SECRET, mode));
        try (RushlaneServer server = RushlaneServer.start("--config", config.toString());
                RushlaneClient client = RushlaneClient.create(server.getUrl())) {
            SaleClient sale = client.sale("tea");
            sale.create(NewSale.of(NewItem.of("tea", 3)));
            Map<String, NewClaim> claims = new LinkedHashMap<>();
            List.of("1", "2", "3").forEach(id -> claims.put(id, NewClaim.of("买家" + id, Line.of("tea"))));
            sale.claimInOrder(claims);

            await().atMost(Duration.ofSeconds(30)).until(() -> shipping.users.contains("买家3"));
            assertThat(shipping.users.stream().distinct()).containsExactly("买家1", "买家2", "买家3");
            assertThat(shipping.failuresLeft).hasValueLessThan(0);
        }
    }
}
