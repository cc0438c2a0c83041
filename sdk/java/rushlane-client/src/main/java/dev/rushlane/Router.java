package dev.rushlane;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Chooses a book's instance by rendezvous hashing, as every Rushlane SDK does. Not thread-safe. */
final class Router {
    private static final int MAX_CACHED_BOOKS = 10_000;

    final List<Instance> instances;
    private final Map<String, List<Instance>> orders = new HashMap<>();

    Router(List<Instance> instances) {
        this.instances = instances;
    }

    /** The book's first instance that is not avoided, or else the one that failed longest ago. */
    Instance choose(String book) {
        if (instances.size() == 1) {
            return instances.get(0);
        }
        if (orders.size() >= MAX_CACHED_BOOKS) {
            orders.clear();
        }
        Instance oldest = null;
        for (Instance instance : book == null ? instances : orders.computeIfAbsent(book, this::order)) {
            if (!instance.isAvoided()) {
                return instance;
            }
            if (oldest == null || instance.failedAtNanos - oldest.failedAtNanos < 0) {
                oldest = instance;
            }
        }
        return oldest;
    }

    private List<Instance> order(String book) {
        List<Instance> order = new ArrayList<>(instances);
        order.sort(Comparator.comparing((Instance it) -> digest(it.url + "\n" + book)).reversed());
        return order;
    }

    private static BigInteger digest(String text) {
        try {
            return new BigInteger(1, MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java runtime has SHA-256", e);
        }
    }
}
