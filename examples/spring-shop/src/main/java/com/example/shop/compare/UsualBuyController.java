package com.example.shop.compare;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.gte;
import static com.mongodb.client.model.Updates.inc;

import com.example.shop.Purchase;
import com.example.shop.Purchase.Buyer;
import com.mongodb.ErrorCategory;
import com.mongodb.MongoWriteException;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import java.time.Instant;
import org.bson.Document;
import org.springframework.context.annotation.Profile;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** The buy endpoint without Rushlane: a conditional findAndModify, and then an insert. */
@Profile("compare")
@RestController
class UsualBuyController {
    static final String PRODUCTS = "usual_products";
    static final String ORDERS = "usual_orders";

    private final MongoCollection<Document> products;
    private final MongoCollection<Document> orders;

    UsualBuyController(MongoDatabase database) {
        products = database.getCollection(PRODUCTS);
        orders = database.getCollection(ORDERS);
        orders.createIndex(Indexes.ascending("product", "user"), new IndexOptions().unique(true));
    }

    @PutMapping("/usual/products/{product}/orders/{order}")
    ResponseEntity<Purchase> buy(@PathVariable String product, @PathVariable String order, @RequestBody Buyer buyer) {
        if (products.findOneAndUpdate(and(eq(product), gte("stock", 1)), inc("stock", -1)) == null) {
            return Purchase.refused("sold_out");
        }
        // If the process dies here, the unit is gone and no order has it.
        Document identity = new Document("_id", product + "/" + order).append("user", buyer.user());
        try {
            orders.insertOne(new Document(identity)
                    .append("product", product).append("state", "held").append("created_at", Instant.now()));
            return Purchase.won();
        } catch (MongoWriteException e) {
            if (e.getError().getCategory() != ErrorCategory.DUPLICATE_KEY) {
                throw e;
            }
            products.updateOne(eq(product), inc("stock", 1));
            boolean isRepeat = orders.find(identity).first() != null;
            return isRepeat ? Purchase.won() : Purchase.refused("limit_reached");
        }
    }
}
