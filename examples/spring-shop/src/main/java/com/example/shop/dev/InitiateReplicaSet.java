package com.example.shop.dev;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import org.bson.Document;

/** Does {@code rs.initiate()} for ./run, because mongod often comes without mongosh. */
public final class InitiateReplicaSet {
    private InitiateReplicaSet() {}

    /** The argument is the member's host and port. */
    public static void main(String[] arguments) throws InterruptedException {
        try (MongoClient client = MongoClients.create("mongodb://" + arguments[0] + "/?directConnection=true")) {
            MongoDatabase admin = client.getDatabase("admin");
            admin.runCommand(new Document("replSetInitiate", new Document()));
            while (!admin.runCommand(new Document("hello", 1)).getBoolean("isWritablePrimary")) {
                Thread.sleep(100);
            }
        }
    }
}
