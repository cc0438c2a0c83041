package com.example.shop;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoDatabase;
import java.time.Duration;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.mongo.MongoProperties;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
public class ShopApplication {
    public static void main(String[] arguments) {
        SpringApplication.run(ShopApplication.class, arguments);
    }

    /** Writes wait for a majority, as Rushlane's do. */
    @Bean
    MongoDatabase database(MongoClient client, MongoProperties properties) {
        return client.getDatabase(properties.getMongoClientDatabase()).withWriteConcern(WriteConcern.MAJORITY);
    }

    @Bean
    InitializingBean firstProduct(
            Products products, @Value("${shop.stock}") long stock, @Value("${shop.hold}") Duration hold) {
        return () -> products.putOnSale("moutai", stock, hold);
    }
}
