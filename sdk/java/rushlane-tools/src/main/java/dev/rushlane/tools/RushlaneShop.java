package dev.rushlane.tools;

import dev.rushlane.Result;
import dev.rushlane.RushlaneClient;
import dev.rushlane.SaleClient;
import dev.rushlane.model.Item;
import dev.rushlane.model.Line;
import dev.rushlane.model.NewClaim;
import java.util.concurrent.CompletableFuture;

/** Single claims through the client. */
final class RushlaneShop implements Shop {
    private final RushlaneClient client;
    private final SaleClient sale;
    private final long takenBefore;

    RushlaneShop(String url, String name, int inFlight) {
        client = RushlaneClient.builder().urls(url).maxPending(Math.max(10_000, 2 * inFlight)).build();
        sale = client.sale(name);
        takenBefore = taken();
    }

    @Override
    public CompletableFuture<?> buy(String order, String user) {
        return sale.claimAsync(order, NewClaim.of(user, Line.of("moutai"))).thenAccept(result -> {
            if (!(result instanceof Result.Won)) {
                throw new IllegalStateException(order + " did not win: " + result);
            }
        });
    }

    @Override
    public void audit(long wins) {
        Shop.requireAll(wins, taken() - takenBefore);
    }

    @Override
    public void close() {
        client.close();
    }

    private long taken() {
        Item item = sale.getItem("moutai");
        return item.getHeld() + item.getSold();
    }
}
