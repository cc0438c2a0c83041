package dev.rushlane.tools;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Updates;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.bson.Document;

/** The usual recipe on MongoDB: a conditional findAndModify, and then an insert under a unique index. */
final class RecipeShop implements Shop {
    private final MongoClient client;
    private final MongoCollection<Document> products;
    private final MongoCollection<Document> orders;
    private final ExecutorService threads;

    RecipeShop(String uri, String runId, int pool) {
        var address = new ConnectionString(uri);
        client = MongoClients.create(MongoClientSettings.builder()
                .applyConnectionString(address)
                .applyToConnectionPoolSettings(it -> it.minSize(pool).maxSize(pool))
                .writeConcern(WriteConcern.MAJORITY)
                .build());
        var database = client.getDatabase(Objects.requireNonNullElse(address.getDatabase(), "rushlane_bench"));
        products = database.getCollection("recipe_products_" + runId);
        orders = database.getCollection("recipe_orders_" + runId);
        products.insertOne(new Document("_id", "moutai").append("stock", LARGE_STOCK));
        orders.createIndex(Indexes.ascending("sku", "user"), new IndexOptions().unique(true));
        threads = Executors.newFixedThreadPool(pool);
    }

    @Override
    public CompletableFuture<?> buy(String order, String user) {
        return CompletableFuture.runAsync(() -> {
            var inStock = Filters.and(Filters.eq("moutai"), Filters.gte("stock", 1));
            if (products.findOneAndUpdate(inStock, Updates.inc("stock", -1)) == null) {
                throw new IllegalStateException(order + " did not win");
            }
            orders.insertOne(new Document("_id", order).append("sku", "moutai").append("user", user));
        }, threads);
    }

    @Override
    public void audit(long wins) {
        Shop.requireAll(wins, LARGE_STOCK - products.find().first().getLong("stock"), orders.countDocuments());
    }

    @Override
    public void close() {
        threads.shutdown();
        try (client) {
            products.drop();
            orders.drop();
        }
    }
}
