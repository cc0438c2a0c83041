package com.example.shop.compare;

import static com.mongodb.client.model.Filters.eq;

import com.example.shop.Products;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Aggregates;
import java.time.Duration;
import java.util.List;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.springframework.context.annotation.Profile;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** Gives each round of {@link Load} a new product, and reports what the round has left in the database. */
@Profile("compare")
@RestController
@RequestMapping("/load/{way}/{product}")
class LoadSupportController {
    enum Way { USUAL, RUSHLANE }

    record Audit(long left, long orders, long buyers, List<String> problems) {}

    private final Products products;
    private final MongoDatabase database;

    LoadSupportController(Products products, MongoDatabase database) {
        this.products = products;
        this.database = database;
    }

    @PutMapping
    void create(@PathVariable Way way, @PathVariable String product, @RequestBody int stock) {
        if (way == Way.RUSHLANE) {
            products.putOnSale(product, stock, Duration.ofDays(1));
        } else {
            usualProducts().insertOne(new Document("_id", product).append("stock", stock));
        }
    }

    @GetMapping("/orders")
    long countOrders(@PathVariable Way way, @PathVariable String product) {
        return orders(way).countDocuments(ofProduct(way, product));
    }

    @GetMapping("/audit")
    Audit audit(@PathVariable Way way, @PathVariable String product) {
        List<Bson> countBuyers =
                List.of(Aggregates.match(ofProduct(way, product)), Aggregates.group("$user"), Aggregates.count());
        Document counted = orders(way).aggregate(countBuyers).first();
        long buyers = counted == null ? 0 : counted.getInteger("count");
        long orders = countOrders(way, product);
        if (way == Way.USUAL) {
            return new Audit(usualProducts().find(eq(product)).first().getInteger("stock"), orders, buyers, List.of());
        }
        var sale = products.sale(product);
        return new Audit(sale.getItem(product).getAvailable(), orders, buyers, sale.verify().getProblems());
    }

    private MongoCollection<Document> usualProducts() {
        return database.getCollection(UsualBuyController.PRODUCTS);
    }

    private MongoCollection<Document> orders(Way way) {
        return database.getCollection(way == Way.RUSHLANE ? "orders" : UsualBuyController.ORDERS);
    }

    private static Bson ofProduct(Way way, String product) {
        return way == Way.RUSHLANE ? eq("book", Products.book(product)) : eq("product", product);
    }
}
