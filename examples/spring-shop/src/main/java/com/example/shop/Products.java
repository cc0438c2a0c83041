package com.example.shop;

import dev.rushlane.ConflictException;
import dev.rushlane.RushlaneClient;
import dev.rushlane.SaleClient;
import dev.rushlane.model.Item;
import dev.rushlane.model.NewItem;
import dev.rushlane.model.NewSale;
import java.time.Duration;
import org.springframework.stereotype.Service;

/** Each product has a sale of its own, with one item whose SKU is the product's id. */
@Service
public class Products {
    public record Stock(long available, long held, long sold) {}

    private static final String SALE_PREFIX = "shop-";
    static final String BOOK_PREFIX = "sales/" + SALE_PREFIX;

    private final RushlaneClient rushlane;

    Products(RushlaneClient rushlane) {
        this.rushlane = rushlane;
    }

    public SaleClient sale(String product) {
        return rushlane.sale(SALE_PREFIX + product);
    }

    /** The sale's name in events and in the collection {@code orders}. */
    public static String book(String product) {
        return BOOK_PREFIX + product;
    }

    /** Offers one unit per buyer. A product that is already on sale keeps its stock and its settings. */
    public void putOnSale(String product, long stock, Duration hold) {
        NewItem item = NewItem.builder().sku(product).total(stock).perUser(1).build();
        try {
            sale(product).create(NewSale.builder().addItems(item).holdSeconds(hold.toSeconds()).build());
        } catch (ConflictException e) {
            if (!e.getCode().equals("already_exists")) {
                throw e;
            }
        }
    }

    /** Up to a second old, so that Rushlane answers from memory however many pages are open. */
    Stock stock(String product) {
        Item item = sale(product).withMaxAge(Duration.ofSeconds(1)).getItem(product);
        return new Stock(item.getAvailable(), item.getHeld(), item.getSold());
    }
}
