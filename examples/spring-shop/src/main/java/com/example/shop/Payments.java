package com.example.shop;

import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Updates.setOnInsert;

import com.mongodb.ReadConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReturnDocument;
import java.util.Optional;
import org.bson.Document;
import org.springframework.stereotype.Repository;

/** Records whether the shop keeps or returns the money for an order. Each has the same _id as its order. */
@Repository
class Payments {
    enum Decision { KEPT, RETURNED }

    private final MongoCollection<Document> payments;

    Payments(MongoDatabase database) {
        payments = database.getCollection("payments").withReadConcern(ReadConcern.MAJORITY);
    }

    Optional<Decision> find(String product, String order) {
        return Optional.ofNullable(payments.find(eq(id(product, order))).first()).map(Payments::decision);
    }

    /** Only the first decision about an order counts. Returns that one. */
    Decision decide(String product, String order, Decision wanted) {
        var upsert = new FindOneAndUpdateOptions().upsert(true).returnDocument(ReturnDocument.AFTER);
        return decision(
                payments.findOneAndUpdate(eq(id(product, order)), setOnInsert("decision", wanted.name()), upsert));
    }

    private static String id(String product, String order) {
        return Products.book(product) + "/" + order;
    }

    private static Decision decision(Document payment) {
        return Decision.valueOf(payment.getString("decision"));
    }
}
