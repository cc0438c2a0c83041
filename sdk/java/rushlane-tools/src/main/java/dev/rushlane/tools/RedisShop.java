package dev.rushlane.tools;

import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import java.util.concurrent.CompletableFuture;

/** One Lua script per claim, pipelined by Lettuce over one connection. */
final class RedisShop implements Shop {
    /** The claim script of the Rust benchmark, without its branch for holds. */
    private static final String CLAIM = """
            if redis.call('HSETNX', KEYS[2], ARGV[2], ARGV[1]) == 0 then return 0 end
            if redis.call('DECR', KEYS[1]) < 0 then
                redis.call('INCR', KEYS[1])
                redis.call('HDEL', KEYS[2], ARGV[2])
                return 0
            end
            redis.call('XADD', KEYS[3], '*', 'order', ARGV[1], 'user', ARGV[2], 'sku', 'moutai')
            return 1""";

    private final RedisClient client;
    private final StatefulRedisConnection<String, String> connection;
    private final String[] keys;
    private final String digest;

    RedisShop(String url, String runId) {
        client = RedisClient.create(url);
        connection = client.connect();
        keys = new String[] {"stock:" + runId, "buyers:" + runId, "events:" + runId};
        connection.sync().set(keys[0], Long.toString(LARGE_STOCK));
        digest = connection.sync().scriptLoad(CLAIM);
    }

    @Override
    public CompletableFuture<?> buy(String order, String user) {
        var reply = connection.async().<Long>evalsha(digest, ScriptOutputType.INTEGER, keys, order, user);
        return reply.toCompletableFuture().thenAccept(wins -> {
            if (wins != 1) {
                throw new IllegalStateException(order + " did not win");
            }
        });
    }

    @Override
    public void audit(long wins) {
        var redis = connection.sync();
        long sold = LARGE_STOCK - Long.parseLong(redis.get(keys[0]));
        Shop.requireAll(wins, sold, redis.hlen(keys[1]), redis.xlen(keys[2]));
    }

    @Override
    public void close() {
        try (client) {
            connection.sync().unlink(keys);
        }
    }
}
