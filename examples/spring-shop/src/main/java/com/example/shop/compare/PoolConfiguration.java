package com.example.shop.compare;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.mongo.MongoClientSettingsBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;

/** Tunes the usual way. With the driver's default of 100 connections, more of its updates conflict. */
@Profile("compare")
@Configuration
class PoolConfiguration {
    @Bean
    MongoClientSettingsBuilderCustomizer poolSize(@Value("${shop.pool:20}") int size) {
        return settings -> settings.applyToConnectionPoolSettings(pool -> pool.maxSize(size));
    }
}
