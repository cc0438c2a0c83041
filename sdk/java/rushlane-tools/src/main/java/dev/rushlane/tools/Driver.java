package dev.rushlane.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rushlane.Page;
import dev.rushlane.Pager;
import dev.rushlane.Result;
import dev.rushlane.RushlaneClient;
import dev.rushlane.RushlaneException;
import dev.rushlane.StatementQuery;
import dev.rushlane.Webhooks;
import dev.rushlane.internal.Json;
import dev.rushlane.model.Account;
import dev.rushlane.model.AccountEdit;
import dev.rushlane.model.AccountState;
import dev.rushlane.model.Claim;
import dev.rushlane.model.ClaimConfirmation;
import dev.rushlane.model.ClaimState;
import dev.rushlane.model.Event;
import dev.rushlane.model.Item;
import dev.rushlane.model.Line;
import dev.rushlane.model.ListedAccount;
import dev.rushlane.model.Model;
import dev.rushlane.model.NewClaim;
import dev.rushlane.model.NewRefund;
import dev.rushlane.model.NewSale;
import dev.rushlane.model.NewTake;
import dev.rushlane.model.NewTransfer;
import dev.rushlane.model.NewTransferRefund;
import dev.rushlane.model.SaleEdit;
import dev.rushlane.model.SaleState;
import dev.rushlane.model.TransferConfirmation;
import dev.rushlane.model.TransferReduction;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.StreamSupport;

/** Runs the commands of the conformance runner. sdk/conformance/README.md has the protocol. */
public final class Driver {
    private final boolean isBlocking;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<Object, Result.Unknown<? extends Model>> unknowns = new ConcurrentHashMap<>();
    private final ThreadLocal<String> trace = new ThreadLocal<>();
    private RushlaneClient client;

    private Driver(boolean isBlocking) {
        this.isBlocking = isBlocking;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length != 1 || !args[0].matches("async|blocking")) {
            System.err.println("Usage: driver async|blocking");
            System.exit(2);
        }
        Driver driver = new Driver(args[0].equals("blocking"));
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try {
            for (String line; (line = input.readLine()) != null; ) {
                var command = new Command(Json.parse(line.getBytes(UTF_8)));
                driver.run(command).whenComplete((value, error) -> driver.reply(command, value, error));
            }
        } finally {
            driver.threads.shutdown();
        }
        driver.threads.awaitTermination(30, TimeUnit.SECONDS);
        if (driver.client != null) {
            driver.client.close();
        }
    }

    private CompletableFuture<?> run(Command command) {
        trace.set(command.text("traceparent"));
        if (command.text("op").equals("connect")) {
            connect(command);
            return CompletableFuture.completedFuture(Map.of());
        } else if (command.text("op").equals("verify_webhook")) {
            return CompletableFuture.supplyAsync(() -> verifyWebhook(command), Runnable::run);
        } else if (command.text("op").equals("settle")) {
            var unknown = unknowns.get(command.number("of"));
            return either(unknown::settle, unknown::settleAsync);
        }
        String book = command.text("book");
        String id = command.text("id");
        var sale = client.sale(book);
        var ledger = client.ledger(book);
        var stock = client.stock(book);
        return switch (command.text("op")) {
            case "claim" -> {
                var claim = new NewClaim(command.object("body"));
                yield either(() -> sale.claim(id, claim), () -> sale.claimAsync(id, claim));
            }
            case "transfer" -> {
                var transfer = new NewTransfer(command.object("body"));
                yield either(() -> ledger.transfer(id, transfer), () -> ledger.transferAsync(id, transfer));
            }
            case "take" -> {
                var take = new NewTake(command.object("body"));
                String key = command.text("key");
                yield either(() -> stock.take(id, key, take), () -> stock.takeAsync(id, key, take));
            }
            case "confirm" -> {
                if (command.fields.containsKey("body")) {
                    var confirmation = new ClaimConfirmation(command.object("body"));
                    yield either(() -> sale.confirm(id, confirmation), () -> sale.confirmAsync(id, confirmation));
                }
                yield Boolean.TRUE.equals(command.fields.get("reacquire"))
                        ? either(() -> sale.confirmOrReacquire(id), () -> sale.confirmOrReacquireAsync(id))
                        : either(() -> sale.confirm(id), () -> sale.confirmAsync(id));
            }
            case "reduce" -> {
                var items = (List<?>) command.object("body").get("items");
                var kept = items.stream().map(it -> new Line(Json.copyObject((Map<?, ?>) it))).toList();
                yield either(() -> sale.reduce(id, kept), () -> sale.reduceAsync(id, kept));
            }
            case "start_draw" -> {
                String seed = (String) command.object("body").get("seed");
                yield either(() -> sale.startDraw(id, seed), () -> sale.startDrawAsync(id, seed));
            }
            case "get_draw" -> either(() -> sale.getDraw(id), () -> sale.getDrawAsync(id));
            case "cancel_adjustment" -> either(() -> sale.cancelAdjustment(id), () -> sale.cancelAdjustmentAsync(id));
            case "refund" -> {
                var refund = new NewRefund(command.object("body"));
                String refundId = command.text("refund_id");
                yield either(() -> sale.refund(id, refundId, refund), () -> sale.refundAsync(id, refundId, refund));
            }
            case "create_sale" -> {
                var newSale = new NewSale(command.object("body"));
                yield either(() -> sale.create(newSale), () -> sale.createAsync(newSale));
            }
            case "release" -> either(() -> sale.release(id), () -> sale.releaseAsync(id));
            case "get_claim" -> either(() -> sale.getClaim(id), () -> sale.getClaimAsync(id));
            case "get_account" -> either(() -> ledger.getAccount(id), () -> ledger.getAccountAsync(id));
            case "open_accounts" -> {
                var listed = (List<?>) command.object("body").get("accounts");
                var accounts = listed.stream().map(it -> new ListedAccount(Json.copyObject((Map<?, ?>) it))).toList();
                yield either(() -> ledger.createAccounts(accounts), () -> ledger.createAccountsAsync(accounts));
            }
            case "edit_account" -> {
                var edit = new AccountEdit(command.object("body"));
                Long version = command.number("version");
                yield version == null
                        ? either(() -> ledger.editAccount(id, edit), () -> ledger.editAccountAsync(id, edit))
                        : either(() -> ledger.editAccount(id, edit, version),
                                () -> ledger.editAccountAsync(id, edit, version));
            }
            case "confirm_transfer" -> {
                var part = new TransferConfirmation(command.object("body"));
                yield either(() -> ledger.confirm(id, part), () -> ledger.confirmAsync(id, part));
            }
            case "reduce_transfer" -> {
                var kept = new TransferReduction(command.object("body"));
                yield either(() -> ledger.reduce(id, kept), () -> ledger.reduceAsync(id, kept));
            }
            case "refund_transfer" -> {
                var refund = new NewTransferRefund(command.object("body"));
                String refundId = command.text("refund_id");
                yield either(() -> ledger.refund(id, refundId, refund), () -> ledger.refundAsync(id, refundId, refund));
            }
            case "get_statement" -> {
                var statement = narrow(ledger.statement(id), new Command(command.object("query")));
                yield either(statement::page, statement::pageAsync);
            }
            case "list_statement" -> {
                var rows = narrow(ledger.statement(id), new Command(command.object("query"))).rows();
                yield all(rows, Model::asMap).thenApply(all -> Map.of("rows", all));
            }
            case "edit_sale" -> {
                var edit = new SaleEdit(command.object("body"));
                long version = command.number("version");
                yield either(() -> sale.edit(edit, version), () -> sale.editAsync(edit, version));
            }
            case "list_claims" -> {
                ClaimState state = command.text("state") == null ? null : ClaimState.of(command.text("state"));
                yield list(command, sale.claims(null, state, command.text("draw")), Claim::getId);
            }
            case "list_items" -> {
                var query = new Command(command.object("query"));
                SaleState state = query.text("state") == null ? null : SaleState.of(query.text("state"));
                Boolean soldOut = (Boolean) query.fields.get("sold_out");
                yield list(command, sale.items(state, query.text("prefix"), soldOut), Item::getSku);
            }
            case "list_accounts" -> {
                var query = new Command(command.object("query"));
                AccountState state = query.text("state") == null ? null : AccountState.of(query.text("state"));
                yield list(command, ledger.accounts(state, query.text("prefix")), Account::getId);
            }
            case "list_entries" -> list(command, sale.entries(), Function.identity());
            case "events" -> onAnotherThread(() -> {
                var events = sale.events().after(command.text("after")).follow().spliterator();
                var first = StreamSupport.stream(events, false).limit(command.number("count"));
                return Map.of("events", first.map(Event::asMap).toList());
            });
            default -> throw new IllegalArgumentException("Unknown op " + command.text("op"));
        };
    }

    private CompletableFuture<?> either(Supplier<?> blocking, Supplier<CompletableFuture<?>> async) {
        return isBlocking ? onAnotherThread(blocking) : async.get();
    }

    private CompletableFuture<?> onAnotherThread(Supplier<?> work) {
        String traceparent = trace.get();
        return CompletableFuture.supplyAsync(() -> {
            trace.set(traceparent);
            return work.get();
        }, threads);
    }

    private String currentTrace() {
        if ("throw".equals(trace.get())) {
            throw new IllegalStateException("The tracer is broken");
        }
        return trace.get();
    }

    private void connect(Command command) {
        if (client != null) {
            client.close();
        }
        var urls = ((List<?>) command.fields.get("urls")).stream().map(String.class::cast).toList();
        var builder = RushlaneClient.builder().urls(urls).apiKey(command.text("key"));
        if (command.number("deadline_ms") != null) {
            builder.deadline(Duration.ofMillis(command.number("deadline_ms")));
        }
        if (command.number("max_pending") != null) {
            builder.maxPending(command.number("max_pending").intValue());
        }
        if (command.text("ca_file") != null) {
            builder.caFile(Path.of(command.text("ca_file")));
        }
        if (Boolean.TRUE.equals(command.fields.get("tracing"))) {
            builder.traceparent(this::currentTrace);
        }
        client = builder.build();
    }

    private <T> CompletableFuture<?> list(Command command, Pager<T> pager, Function<T, String> id) {
        return all(pager.pageSize(command.number("limit").intValue()), id).thenApply(ids -> Map.of("ids", ids));
    }

    private <T> CompletableFuture<?> all(Pager<T> pager, Function<T, ?> convert) {
        return either(() -> pager.stream().map(convert).toList(), () -> collect(pager, convert, new ArrayList<>()));
    }

    private static <T> CompletableFuture<List<Object>> collect(
            Pager<T> pager, Function<T, ?> convert, List<Object> all) {
        return pager.pageAsync().thenCompose((Page<T> page) -> {
            page.getData().forEach(element -> all.add(convert.apply(element)));
            return page.getNext() == null
                    ? CompletableFuture.completedFuture(all)
                    : collect(pager.after(page.getNext()), convert, all);
        });
    }

    private static StatementQuery narrow(StatementQuery whole, Command query) {
        var range = whole.from(query.time("from")).to(query.time("to")).after(query.text("after"));
        var ordered = "desc".equals(query.text("order")) ? range.newestFirst() : range;
        return query.number("limit") == null ? ordered : ordered.pageSize(query.number("limit").intValue());
    }

    private static Map<String, ?> verifyWebhook(Command command) {
        byte[] body = command.text("body").getBytes(UTF_8);
        var events = Webhooks.verify(command.text("secret"), command.object("headers"), body);
        return Map.of("ids", events.stream().map(Event::getId).toList());
    }

    @SuppressWarnings("unchecked")
    private void reply(Command command, Object value, Throwable thrown) {
        Map<String, Object> reply = new HashMap<>(Map.of("n", command.number("n")));
        Throwable error = thrown instanceof CompletionException ? thrown.getCause() : thrown;
        if (error instanceof RushlaneException e) {
            reply.putAll(Map.of("error", e.getKind(), "code", e.getCode()));
        } else if (error != null) {
            error.printStackTrace();
            reply.putAll(Map.of("error", "driver", "code", error.toString()));
        } else if (value instanceof Result<?> result) {
            reply.putAll(describe(command, (Result<Model>) result));
        } else {
            reply.putAll(value instanceof Model model ? Map.of("value", model.asMap()) : (Map<String, ?>) value);
        }
        synchronized (System.out) {
            System.out.writeBytes(Json.write(reply));
            System.out.println();
        }
    }

    private Map<String, Object> describe(Command command, Result<Model> result) {
        return result.match(
                won -> Map.of("result", "won", "replayed", won.isReplayed(), "value", won.getValue().asMap()),
                deferred -> Map.of(
                        "result", "deferred", "replayed", deferred.isReplayed(), "value", deferred.getClaim().asMap()),
                refused -> Map.of("result", "refused", "code", refused.getCode()),
                unknown -> {
                    unknowns.put(command.number("n"), unknown);
                    return Map.of("result", "unknown");
                });
    }

    private record Command(Map<String, Object> fields) {
        String text(String name) {
            return (String) fields.get(name);
        }

        Long number(String name) {
            return (Long) fields.get(name);
        }

        Instant time(String name) {
            return text(name) == null ? null : OffsetDateTime.parse(text(name)).toInstant();
        }

        Map<String, Object> object(String name) {
            return Json.copyObject((Map<?, ?>) fields.getOrDefault(name, Map.of()));
        }
    }
}
