package com.example.shop;

import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** What the product page polls. */
@RestController
@RequestMapping("/api/products/{product}")
class PageController {
    private final Products products;
    private final Orders orders;

    PageController(Products products, Orders orders) {
        this.products = products;
        this.orders = orders;
    }

    @GetMapping("/stock")
    Products.Stock stock(@PathVariable String product) {
        return products.stock(product);
    }

    @GetMapping("/orders")
    List<Orders.Order> orders(@PathVariable String product, @RequestParam String user) {
        return orders.latest(product, user);
    }
}
