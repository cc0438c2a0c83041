package com.example.shop;

import com.example.shop.Payments.Decision;
import dev.rushlane.ConflictException;
import dev.rushlane.SaleClient;
import dev.rushlane.model.Claim;
import dev.rushlane.model.ClaimState;
import dev.rushlane.model.Event;
import dev.rushlane.model.NewRefund;
import dev.rushlane.spring.RushlaneListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Paying. A buyer ends up with either the goods or the money, however late the payment is. */
@RestController
class PaymentController {
    record Receipt(Decision payment) {}

    private static final Logger LOG = LoggerFactory.getLogger(PaymentController.class);

    private final Products products;
    private final Payments payments;

    PaymentController(Products products, Payments payments) {
        this.products = products;
        this.payments = payments;
    }

    /**
     * Stands for a payment provider's notice that the money has arrived. A provider repeats the notice until
     * it gets a 2xx, so if Rushlane gives no definite answer, this throws and decides nothing.
     */
    @PostMapping("/api/products/{product}/orders/{order}/payment")
    Receipt paid(@PathVariable String product, @PathVariable String order) {
        Decision decision = payments.find(product, order).orElseGet(() ->
                payments.decide(product, order, confirm(product, order) ? Decision.KEPT : Decision.RETURNED));
        // For RETURNED, a real shop now asks its provider for a refund, with the order as the idempotency key.
        return new Receipt(decision);
    }

    /** If the hold has lapsed, this takes a unit again, provided that one is left. */
    private boolean confirm(String product, String order) {
        SaleClient sale = products.sale(product);
        try {
            sale.confirmOrReacquire(order);
            return true;
        } catch (ConflictException refused) {
            // An earlier copy of the request may have succeeded since this one was refused.
            return sale.getClaim(order).getState() == ClaimState.CONFIRMED;
        }
    }

    /**
     * A delayed copy of that request can even succeed after the money was returned. The unit then goes back
     * on sale. Both steps are idempotent, because an event can arrive twice.
     */
    @RushlaneListener(types = "claim.confirmed", books = Products.BOOK_PREFIX + "*")
    void confirmed(Claim claim, Event event) {
        if (event.getTraceparent() != null) {
            LOG.info("Order {} was confirmed in the trace {}", claim.getId(), event.getTraceparent());
        }
        String product = claim.getItems().get(0).getSku();
        if (payments.decide(product, claim.getId(), Decision.KEPT) == Decision.RETURNED) {
            NewRefund withRestock = NewRefund.of(true);
            products.sale(product).refund(claim.getId(), "money-returned", withRestock);
        }
        // Otherwise the order is paid for, and a real shop would ship it here.
    }
}
