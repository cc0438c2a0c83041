// Claims one unit from Rushlane, and retries after failures until it has a definite answer.
// Usage: java Claim.java URL SALE ORDER USER SKU [resumed]
// If the server has API keys, set RUSHLANE_KEY to one with the scopes claim and settle.

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.regex.Pattern;

public class Claim {
    static final int ATTEMPTS = 20;
    static final Set<Integer> TRY_AGAIN = Set.of(408, 429, 502, 503, 504);
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** An answer, and whether an earlier attempt's outcome is unknown. */
    record Answer(int status, String json, boolean inDoubt) {
        /** The JDK has no JSON parser. In an application, use your own here and in quoted(). */
        String word(String name) {
            var field = Pattern.compile("\"" + name + "\":\"(\\w+)\"").matcher(json);
            if (!field.find()) throw new IllegalStateException(json);
            return field.group(1);
        }
    }

    /** Sends the same request until it is answered. */
    static Answer send(String method, String url, String body) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(url)).timeout(Duration.ofSeconds(5))
            .header("Content-Type", "application/json").method(method, HttpRequest.BodyPublishers.ofString(body));
        var key = System.getenv("RUSHLANE_KEY");
        if (key != null) request.header("Authorization", "Bearer " + key);
        boolean inDoubt = false;
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            long pause = (long) (Math.random() * Math.min(2000, 50L << attempt));
            try {
                var response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
                int status = response.statusCode();
                if (!TRY_AGAIN.contains(status)) return new Answer(status, response.body(), inDoubt);
                // A 503 from Rushlane means that nothing was done, but one from a proxy may not.
                inDoubt |= status != 429;
                var seconds = response.headers().firstValue("Retry-After").filter(it -> it.matches("\\d+"));
                pause += 1000 * Long.parseLong(seconds.orElse("0"));
            } catch (IOException lost) {
                inDoubt = true;
            }
            Thread.sleep(pause);
        }
        throw new IOException("no answer yet: resume later, under the same order id");
    }

    /**
     * Returns the claim's state, such as confirmed, or the refusal's code, such as sold_out.
     * Pass resumed if an earlier call for this order may have ended without an answer.
     */
    static String claim(String server, String sale, String order, String user, String sku, boolean resumed)
            throws IOException, InterruptedException {
        // The order id identifies the claim, so create it once, before the first attempt.
        var id = URLEncoder.encode(order, StandardCharsets.UTF_8).replace("+", "%20");
        var url = server + "/v1/sales/" + sale + "/claims/" + id;
        var answer = send("PUT", url, "{\"user\":" + quoted(user) + ",\"items\":[{\"sku\":" + quoted(sku) + "}]}");
        if (answer.status() < 300) return answer.word("state");
        if (answer.status() != 409) throw new IllegalArgumentException(answer.json());
        if (answer.inDoubt() || resumed) {
            // An earlier attempt may be delayed and could still win. Releasing the id either
            // prevents that, or reveals that the attempt has won.
            var released = send("POST", url + "/release", "{}");
            if (released.status() == 409) return released.word("state");
            if (released.status() != 200) throw new IllegalArgumentException(released.json());
        }
        return answer.word("code");
    }

    static String quoted(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    public static void main(String[] args) throws Exception {
        System.out.println(claim(args[0], args[1], args[2], args[3], args[4], args.length > 5));
    }
}
