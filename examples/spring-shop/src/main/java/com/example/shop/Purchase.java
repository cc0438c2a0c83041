package com.example.shop;

import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;

/** The answer to a buyer: won, refused with a reason, or unknown. */
public record Purchase(String result, String reason) {
    /** The request's body. A real shop takes the user from its login instead. */
    public record Buyer(String user) {
        public Buyer {
            if (user == null) {
                throw new IllegalArgumentException("user is required");
            }
        }
    }

    public static ResponseEntity<Purchase> won() {
        return ResponseEntity.status(HttpStatus.CREATED).body(new Purchase("won", null));
    }

    public static ResponseEntity<Purchase> refused(String reason) {
        return ResponseEntity.status(HttpStatus.CONFLICT).body(new Purchase("refused", reason));
    }

    static ResponseEntity<Purchase> unknown() {
        return ResponseEntity.accepted().body(new Purchase("unknown", null));
    }
}
