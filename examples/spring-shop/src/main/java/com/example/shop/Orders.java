package com.example.shop;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;

import com.example.shop.Payments.Decision;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Sorts;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import org.bson.Document;
import org.springframework.stereotype.Repository;

/**
 * Reads the collection {@code orders}, which Rushlane's relay keeps current. It is a moment behind, so it
 * is for showing and querying orders. Decisions ask Rushlane.
 */
@Repository
class Orders {
    record Order(String id, String user, String state, Date createdAt, Date expiresAt, Decision payment) {}

    private final MongoCollection<Document> orders;
    private final Payments payments;

    Orders(MongoDatabase database, Payments payments) {
        this.orders = database.getCollection("orders");
        this.payments = payments;
        orders.createIndex(Indexes.ascending("book", "user"));
    }

    List<Order> latest(String product, String user) {
        return orders.find(and(eq("book", Products.book(product)), eq("user", user)))
                .sort(Sorts.descending("created_at"))
                .limit(10)
                .map(it -> new Order(it.getString("id"), it.getString("user"), it.getString("state"),
                        it.getDate("created_at"), it.getDate("expires_at"),
                        payments.find(product, it.getString("id")).orElse(null)))
                .into(new ArrayList<>());
    }
}
