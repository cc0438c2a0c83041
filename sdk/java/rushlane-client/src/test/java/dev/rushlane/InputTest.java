package dev.rushlane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.rushlane.model.*;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Settings, models and webhooks, none of which needs a server. */
class InputTest {
    @Test
    void aBadSettingIsRefusedWithoutQuotingIt() {
        List<Executable> mistakes = List.of(
                () -> RushlaneClient.builder().urls("http://user:hunter2@localhost"),
                () -> RushlaneClient.builder().urls("http://localhost/?key=hunter2"),
                () -> RushlaneClient.builder().urls("hunter2 localhost:8711"),
                () -> RushlaneClient.builder().urls("localhost:8711"),
                () -> RushlaneClient.builder().apiKey("hunter2\r\nHost: x"),
                () -> RushlaneClient.builder().maxPending(0),
                () -> RushlaneClient.builder().build(),
                () -> Webhooks.verify("whsec_hunter2!", Map.of(), new byte[0]),
                () -> Webhooks.verify("whsec_", Map.of(), new byte[0]));
        for (Executable mistake : mistakes) {
            var error = assertThrows(IllegalArgumentException.class, mistake);
            assertFalse(error.getMessage().contains("hunter2"));
            assertNull(error.getCause());
        }
    }

    @Test
    void aModelKeepsDigitsAndUnknownFields() {
        String json = "{\"state\":\"gifted\",\"new\":[0.10,0.0000001,12345678901234567890123,1E+400,null]}";
        assertEquals(json, Claim.fromJson(json).toJson());
        assertEquals(ClaimState.UNRECOGNIZED, Claim.fromJson(json).getState());
    }

    @Test
    void aRequestIsCheckedAndCopiedWhenItIsBuilt() {
        Map<String, Object> metadata = new HashMap<>(Map.of("a", 1));
        var builder = NewClaim.builder().user("u1").metadata(metadata);
        assertEquals("items is required", assertThrows(IllegalStateException.class, builder::build).getMessage());
        NewClaim claim = builder.addItems(Line.of("x")).build();
        builder.addItems(Line.of("y"));
        for (Object unfit : List.of(Double.NaN, new Object())) {
            metadata.put("a", unfit);
            assertThrows(IllegalArgumentException.class, builder::build);
        }
        assertEquals("{\"user\":\"u1\",\"metadata\":{\"a\":1},\"items\":[{\"sku\":\"x\"}]}", claim.toJson());
    }

    @Test
    void aWebhookMayMatchAnySecretAndHaveHeadersInAnyCase() throws Exception {
        byte[] key = "a key of at least 24 bytes".getBytes(UTF_8);
        String body = "{\"events\":[{\"id\":\"e1\"},{\"id\":\"e2\"}]}";
        String now = Long.toString(Instant.now().getEpochSecond());
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        Base64.Encoder base64 = Base64.getEncoder();
        String signature = "v1," + base64.encodeToString(mac.doFinal(("id." + now + "." + body).getBytes(UTF_8)));
        var headers = Map.of("Webhook-Id", "id", "WEBHOOK-TIMESTAMP", List.of(now),
                "webhook-signature", List.of("v2,other", signature));

        var secrets = List.of("whsec_b2xk", "whsec_" + base64.encodeToString(key));
        byte[] bytes = body.getBytes(UTF_8);
        var events = Webhooks.verify(secrets, headers, bytes);
        assertEquals(List.of("e1", "e2"), events.stream().map(Event::getId).toList());
        assertThrows(WebhookSignatureException.class, () -> Webhooks.verify("whsec_b2xk", headers, bytes));
    }
}
