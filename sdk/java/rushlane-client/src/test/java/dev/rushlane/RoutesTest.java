package dev.rushlane;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.rushlane.internal.Json;
import dev.rushlane.model.*;
import dev.rushlane.testing.RushlaneServer;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Uses every route of the OpenAPI file on a real server. */
@Timeout(60)
class RoutesTest {
    private static final Instant LATER = Instant.now().plusSeconds(3_600).truncatedTo(ChronoUnit.MILLIS);

    @Test
    void everyRouteHasATypedMethod() throws Exception {
        try (RushlaneServer server = Proxy.startServer();
                Proxy proxy = new Proxy(server);
                RushlaneClient client = RushlaneClient.create(proxy.url())) {
            SaleClient sale = client.sale("s");
            items(sale);
            claims(sale);
            events(sale);
            ledger(client.ledger("l"));
            service(client);
            limits(client.sale("limits"));
            waitingList(client.sale("waiting"));
            adjustments(client.sale("timed"));
            codes(client.sale("codes"));
            draw(client.sale("draw"));
            itemFilters(client.sale("filters"));
            claimRefunds(client.sale("refunds"));
            accounts(client.ledger("accounts"));
            legs(client.ledger("legs"));
            statements(client.ledger("legs"));
            endOfSale(client);
            endOfLedger(client);

            Set<String> unused = new TreeSet<>();
            var api = Json.parse(Files.readAllBytes(Path.of("../../../docs/openapi.json")));
            ((Map<?, ?>) api.get("paths")).forEach((path, methods) -> ((Map<?, ?>) methods).keySet()
                    .forEach(method -> unused.add(method.toString().toUpperCase() + " " + path)));
            List<String> seen = new ArrayList<>(proxy.calls());
            proxy.requests.forEach(request -> seen.add(request.line()));
            assertTrue(unused.removeIf(route -> seen.stream()
                    .anyMatch(it -> it.matches(route.replaceAll("\\{\\w+}", "[^/?]+") + "(\\?.*)?"))));
            assertEquals(Set.of(), unused);
        }
    }

    private static void items(SaleClient sale) throws Exception {
        var moutai = NewItem.builder().sku("moutai").total(3).lowStock(1).build();
        var created = sale.create(NewSale.builder().addItems(moutai).holdSeconds(900).endsAt(LATER).build());
        assertEquals(LATER, typed(created).getEndsAt());
        assertNull(sale.edit(SaleEdit.builder().clearEndsAt().build(), created.getVersion()).getEndsAt());
        assertEquals(9, sale.edit(SaleEdit.builder().perUser(9).build()).getPerUser());
        assertEquals(SaleState.OPEN, sale.withMaxAge(Duration.ZERO).get().getState());

        assertEquals(1, typed(sale.addItems(List.of(NewItem.of("优惠/券", 0), moutai))).getAdded());
        var codes = sale.addCodes("优惠/券", "run", CodeRequest.builder().generate(2).build());
        assertEquals(2, typed(codes).getCodes().size());
        assertFalse(codes.toString().contains(codes.getCodes().get(0)));
        assertTrue(typed(sale.withMaxAge(Duration.ofSeconds(1)).getItem("优惠/券")).hasCodes());
        assertEquals("more", typed(sale.adjust("more", NewAdjustment.of(Delta.of("moutai", 2)))).getId());
        Item edited = sale.editItem("moutai", ItemEdit.builder().clearLowStock().build());
        assertNull(edited.getLowStock());
        assertEquals(4, sale.editItem("moutai", ItemEdit.builder().total(4).build(), edited.getVersion()).getTotal());
        assertEquals(List.of("moutai", "优惠/券"), sale.items().pageSize(1).stream().map(Item::getSku).toList());
        var coupons = sale.items(SaleState.OPEN, "优惠/", false).pageSize(1);
        assertEquals(List.of("优惠/券"), coupons.stream().map(Item::getSku).toList());
        assertEquals(0, sale.items(null, null, true).stream().count());
    }

    private static void claims(SaleClient sale) throws Exception {
        Map<String, Object> metadata = Map.of(
                "id", 1234567890123456789L, "price", new BigDecimal("0.10"), "tiny", new BigDecimal("0.0000001"),
                "huge", new BigInteger("9".repeat(3_000)), "list", List.of(true, "茅台"));
        NewClaim one = NewClaim.builder().user("a&b +c").addItems(Line.of("moutai")).metadata(metadata).build();
        assertEquals(metadata, typed(won(sale.claim("o1", one))).getMetadata());
        assertEquals(LATER, sale.extend("o1", LATER).getExpiresAt());
        assertEquals(ClaimState.CONFIRMED, sale.confirm("o1").getState());
        assertEquals(ClaimState.REFUNDED, typed(sale.refund("o1", "r1", NewRefund.of(true))).getState());
        assertEquals(ClaimState.REFUNDED, won(sale.settle("o1", NewClaim.fromJson(one.toJson()))).getState());
        assertEquals(List.of(sale.getClaim("o1")), sale.claims("a&b +c", ClaimState.REFUNDED).page().getData());

        Map<String, NewClaim> ordered = new LinkedHashMap<>();
        ordered.put("o3", NewClaim.of("u3", Line.builder().sku("moutai").quantity(4).build()));
        ordered.put("o2", NewClaim.of("u2", Line.of("moutai")));
        ordered.put("o4", NewClaim.of("u4", Line.of("missing")));
        var results = sale.claimInOrder(ordered);
        assertEquals("o3", won(results.get(0).get()).getId());
        Result.Refused<?> refused = assertInstanceOf(Result.Refused.class, results.get(1).get());
        assertEquals("sold_out", refused.getCode());
        assertEquals(4, refused.getProblem().getHeld());
        assertThrows(NotFoundException.class, results.get(2)::get);
        assertEquals(ClaimState.RELEASED, sale.release("o3").getState());

        for (String id : List.of("", ".", "..", "\ud800")) {
            assertThrows(InvalidRequestException.class, () -> sale.claim(id, one));
        }
        assertTrue(typed(sale.verify()).isOk());
        assertEquals(120, typed(sale.activity()).getSeconds().size());
    }

    private static void events(SaleClient sale) throws Exception {
        List<Event> all = new ArrayList<>();
        sale.events().pageSize(3).forEach(all::add);
        assertEquals("sale.created", typed(all.get(0)).getType());
        assertEquals("sales/s", all.get(0).getBook());
        Page<Event> latest = sale.events().latest(2);
        assertEquals(all.subList(all.size() - 2, all.size()), latest.getData());
        assertEquals("o3", new Claim(latest.getData().get(0).getData()).getId());
        assertEquals("item.back_in_stock", latest.getData().get(1).getType());
        assertEquals(List.of(), sale.events().after(latest.getNext()).page(Duration.ofMillis(20)).getData());
    }

    private static void limits(SaleClient sale) throws Exception {
        var limits = List.of(Limit.builder().by("phone").max(1).period(Period.DAY).build(), Limit.of("all", 5));
        var request = NewSale.builder().addItems(NewItem.of("moutai", 9)).addLimits(limits).timezone("Asia/Shanghai");
        Sale created = typed(sale.create(request.build()));
        assertEquals(Arrays.asList(Period.DAY, null), created.getLimits().stream().map(Limit::getPeriod).toList());
        assertNull(created.getDraw());
        var claim = NewClaim.builder().user("u1").identities(Map.of("phone", "138")).addItems(bottles(1));
        assertEquals(Map.of("phone", "138"), typed(won(sale.claim("o1", claim.build()))).getIdentities());
        var second = sale.claim("o2", claim.addItems(bottles(1)).build());
        Result.Refused<?> refused = assertInstanceOf(Result.Refused.class, second);
        assertEquals("phone", typed(refused.getProblem()).getBy());
        assertEquals(List.of(), sale.edit(SaleEdit.builder().clearLimits().build()).getLimits());
    }

    private static void waitingList(SaleClient sale) throws Exception {
        var moutai = NewItem.builder().sku("moutai").total(9).addUses(UsedItem.of("cellar")).build();
        sale.create(NewSale.builder().addItems(NewItem.of("cellar", 3), moutai).holdSeconds(900).build());
        won(sale.claim("o1", NewClaim.of("u1", bottles(3))));
        var waiting = NewClaim.builder().user("u2").addItems(bottles(1)).waitSeconds(60).build();
        assertEquals(0, typed(deferred(sale.claimInOrder(Map.of("o2", waiting)).get(0).get())).getAhead());
        assertEquals(ClaimState.WAITING, deferred(sale.settle("o2", waiting)).getState());
        assertEquals(1, typed(sale.getItem("moutai")).getWaiting());
        assertEquals(2, sale.reduce("o1", List.of(bottles(2))).getItems().get(0).getQuantity());
        var part = ClaimConfirmation.builder().addItems(bottles(1)).metadata(Map.of("payment", "p1")).build();
        Claim paid = typed(sale.confirm("o1", part));
        assertEquals(1, paid.getItems().get(0).getQuantity());
        assertEquals(Map.of("payment", "p1"), paid.getMetadata());
    }

    private static void adjustments(SaleClient sale) throws Exception {
        sale.create(NewSale.of(NewItem.of("moutai", 0)));
        var evening = NewAdjustment.builder().addItems(Delta.of("moutai", 1)).at(LATER).build();
        assertEquals(LATER, typed(sale.adjust("a", evening)).getAt());
        assertEquals(AdjustmentState.CANCELLED, sale.cancelAdjustment("a").getState());
        assertNull(sale.getAdjustment("a").getApplied());
        assertEquals(List.of(sale.getAdjustment("a")), sale.adjustments().stream().toList());
    }

    private static void codes(SaleClient sale) throws Exception {
        sale.create(NewSale.of(NewItem.builder().sku("券/1").total(0).exactCodes(true).build()));
        sale.addCodes("券/1", "a", CodeRequest.builder().addCodes("aB1", "Ab1").build());
        assertEquals(List.of("aB1"), typed(sale.withdrawCodes("券/1", "b", Set.of("aB1"))).getWithdrawn());
        assertEquals(2, sale.codes("券/1").pageSize(1).stream().count());
        assertEquals(List.of("Ab1"), sale.codes("券/1", CodeState.FREE).stream().map(Code::getCode).toList());
        assertEquals(CodeState.WITHDRAWN, typed(sale.findCode("券/1", "aB 1").orElseThrow()).getState());
        assertEquals(Optional.empty(), sale.findCode("券/1", "ab1"));
    }

    private static void draw(SaleClient sale) throws Exception {
        var rule = DrawRule.of("An index");
        var request = NewSale.builder().addItems(NewItem.of("moutai", 1)).endsAt(LATER).draw(rule).build();
        assertEquals(rule, sale.create(request).getDraw());
        for (String id : List.of("e1", "e2")) {
            assertEquals(ClaimState.ENTERED, deferred(sale.claim(id, NewClaim.of(id, bottles(1)))).getState());
        }
        sale.edit(SaleEdit.builder().endsAt(LATER.minus(Duration.ofDays(1))).build());
        assertEquals(List.of("e1", "e2"), sale.entries().pageSize(1).stream().toList());
        assertEquals("3412.07", sale.startDraw("first", "3412.07").getSeed());
        while (typed(sale.getDraw("first")).getState() != DrawState.DONE) {
            Thread.sleep(10);
        }
        assertEquals(List.of("first"), sale.claims(null, null, "first").stream().map(Claim::getDraw).toList());
        sale.startDraw("again", "3412.07");
        Proxy.eventually(() -> sale.getDraw("again").getState() == DrawState.DONE);
        assertEquals(List.of(sale.getDraw("again"), sale.getDraw("first")), sale.draws().pageSize(1).stream().toList());
    }

    private static void itemFilters(SaleClient sale) {
        var items = List.of(NewItem.of("coupon", 0), NewItem.of("moutai", 1), NewItem.of("tea", 1));
        sale.create(NewSale.builder().addItems(items).holdSeconds(900).build());
        sale.addCodes("coupon", "a", CodeRequest.builder().generate(1).build());
        won(sale.claim("o1", NewClaim.of("u1", bottles(1))));
        deferred(sale.claim("o2", NewClaim.builder().user("u2").addItems(bottles(1)).waitSeconds(60).build()));
        assertEquals(List.of("coupon"), skus(sale.items(null, null, null, true, null)));
        assertEquals(List.of("moutai"), skus(sale.items(null, null, null, null, true)));
        assertEquals(List.of("tea"), skus(sale.items(null, null, null, false, false).pageSize(1)));
    }

    private static void claimRefunds(SaleClient sale) {
        sale.create(NewSale.of(NewItem.of("moutai", 3)));
        won(sale.claim("订单/1", NewClaim.of("u1", bottles(3))));
        assertEquals(0, sale.refunds("订单/1").stream().count());
        var one = NewRefund.builder().restock(true).addItems(bottles(1)).build();
        Refund b = sale.refund("订单/1", "b", one);
        Refund a = sale.refund("订单/1", "a", one);
        assertEquals(List.of(a, b), sale.refunds("订单/1").pageSize(1).stream().toList());
        assertThrows(NotFoundException.class, () -> sale.refunds("never").page());
    }

    private static void ledger(LedgerClient ledger) throws Exception {
        assertEquals(typed(ledger.create(NewLedger.builder().currency("CNY").scale(2).build())), ledger.get());
        assertNull(typed(ledger.createAccount("bank", NewAccount.builder().noFloor().build())).getFloor());
        assertEquals(0, ledger.createAccount("u1", NewAccount.builder().build()).getFloor());
        NewTransfer held = NewTransfer.builder().from("bank").to("u1").amount(500).holdSeconds(60).build();
        assertEquals(TransferState.HELD, typed(won(ledger.transfer("t1", held))).getState());
        assertEquals(LATER, ledger.extend("t1", LATER).getExpiresAt());
        assertEquals(TransferState.CONFIRMED, ledger.confirmOrReacquire("t1").getState());
        var part = NewTransferRefund.builder().amount(100).build();
        assertEquals(100, typed(ledger.refund("t1", "r1", part)).getAmount());
        assertEquals("t2", won(ledger.transferInOrder(Map.of("t2", held)).get(0).get()).getId());
        assertEquals(ledger.release("t2"), ledger.getTransfer("t2"));
        assertEquals(400, ledger.getAccount("u1").getBalance());
        assertEquals(List.of("bank", "u1"), ledger.accounts().stream().map(Account::getId).toList());
        assertEquals(List.of("u1"), ledger.accounts(AccountState.OPEN, "u").stream().map(Account::getId).toList());
        assertEquals(List.of("t1", "t2"), ledger.transfers("u1").stream().map(Transfer::getId).toList());
        assertEquals("ledger.created", ledger.events().iterator().next().getType());
        assertEquals(120, ledger.activity().getSeconds().size());
        ledger.refund("t1", "r0", NewTransferRefund.builder().amount(50).build());
        var refunds = ledger.refunds("t1").pageSize(1);
        assertEquals(List.of(50L, 100L), refunds.stream().map(TransferRefund::getAmount).toList());
        assertEquals(0, ledger.refunds("t2").stream().count());
        assertEquals(0L, ledger.verify().getTotals().get("balance"));
    }

    private static void accounts(LedgerClient ledger) throws Exception {
        ledger.create(NewLedger.builder().build());
        var capped = NewAccount.builder().ceiling(100).metadata(Map.of("tier", "gold")).build();
        assertEquals(100, typed(ledger.createAccount("买家/1", capped)).getCeiling());
        var accounts = List.of(ListedAccount.builder().id("bank").noFloor().build(), ListedAccount.of("买家/1"));
        assertEquals(1, typed(ledger.createAccounts(accounts)).getAdded());
        var tooMuch = ledger.transfer("t1", NewTransfer.of("bank", "买家/1", 101));
        Result.Refused<?> refused = assertInstanceOf(Result.Refused.class, tooMuch);
        assertEquals(101, typed(refused.getProblem()).getBalance());
        var freeze = AccountEdit.builder().state(AccountState.FROZEN).build();
        assertEquals(AccountState.FROZEN, ledger.editAccount("买家/1", freeze, 1).getState());
        assertThrows(ConflictException.class, () -> ledger.editAccount("买家/1", freeze, 1));
        var clear = AccountEdit.builder().clearFloor().clearCeiling().clearMetadata().build();
        Account cleared = ledger.editAccount("买家/1", clear);
        assertNull(cleared.getFloor());
        assertNull(cleared.getCeiling());
        assertEquals(Map.of(), cleared.getMetadata());
    }

    private static void legs(LedgerClient ledger) throws Exception {
        ledger.create(NewLedger.builder().build());
        ledger.createAccounts(List.of(ListedAccount.of("u1"), ListedAccount.of("seller"), ListedAccount.of("fees")));
        var split = NewTransfer.builder().addLegs(NewLeg.of("u1", "seller", 970), NewLeg.of("u1", "fees", 30));
        Transfer held = typed(won(ledger.transfer("t1", split.force(true).holdSeconds(60).build())));
        assertNull(held.getTo());
        assertEquals(List.of("seller", "fees"), held.getLegs().stream().map(Leg::getTo).toList());
        assertEquals(930, ledger.reduce("t1", TransferReduction.builder().addLegs(parts(900, 30)).build()).getAmount());
        var part = TransferConfirmation.builder().addLegs(parts(800, 20)).build();
        assertEquals(820, ledger.confirm("t1", part).getAmount());
        var refund = NewTransferRefund.builder().addLegs(parts(80, 2)).force(true).build();
        assertEquals(parts(80, 2), typed(ledger.refund("t1", "r1", refund)).getLegs());
    }

    /** Reads what {@link #legs} has paid and refunded. */
    private static void statements(LedgerClient ledger) throws Exception {
        StatementQuery query = ledger.statement("u1").from(Instant.EPOCH).to(LATER).pageSize(1);
        Statement page = typed(query.page());
        assertEquals(List.of(0L, -738L), List.of(page.getOpeningBalance(), page.getClosingBalance()));
        var rest = query.after(page.getNext()).rows();
        assertEquals(List.of(-20L, 2L, 80L), rest.stream().map(StatementRow::getAmount).toList());
        var kinds = ledger.statement("seller").newestFirst().rows().stream().map(StatementRow::getKind);
        assertEquals(List.of(MovementKind.REFUND, MovementKind.TRANSFER), kinds.toList());
    }

    private static void endOfSale(RushlaneClient client) throws Exception {
        SaleClient sale = client.sale("old");
        sale.create(NewSale.of(NewItem.of("moutai", 3), NewItem.of("tea", 4)));
        for (String id : List.of("o1", "o2")) {
            assertFalse(won(sale.claim(id, NewClaim.of("ann", bottles(1)))).isErased());
        }
        assertEquals(List.of("o2", "o1"), sale.claimsNewestFirst("ann", null).stream().map(Claim::getId).toList());
        SaleTotals totals = typed(sale.totals());
        assertEquals(List.of(2L, 7L, 2L), List.of(totals.getItems(), totals.getTotal(), totals.getSold()));
        assertEquals("wrong_state", assertThrows(ConflictException.class, sale::delete).getCode());

        sale.edit(SaleEdit.builder().state(SaleState.CLOSED).build());
        assertEquals(List.of("old"), client.sales(SaleState.CLOSED, "ol").stream().map(Sale::getName).toList());
        assertEquals(0, client.sales(SaleState.OPEN, "ol").stream().count());
        assertEquals(2, typed(sale.eraseUser("e/1", "ann")).getCount());
        Proxy.eventually(() -> sale.getErasure("e/1").getState() == ErasureState.DONE);
        assertTrue(typed(sale.getClaim("o1")).isErased());
        assertNull(sale.getClaim("o1").getUser());

        assertEquals("old", typed(sale.delete()).getName());
        assertEquals("old", sale.deleteAsync().join().getName());
        assertEquals("deleted", assertThrows(NotFoundException.class, sale::get).getCode());
        assertThrows(NotFoundException.class, () -> sale.events().follow().iterator().next());
        assertEquals("not_found", assertThrows(NotFoundException.class, client.sale("never")::delete).getCode());
    }

    private static void endOfLedger(RushlaneClient client) throws Exception {
        LedgerClient ledger = client.ledger("old");
        ledger.create(NewLedger.builder().build());
        ledger.createAccounts(List.of(ListedAccount.builder().id("bank").noFloor().build(), ListedAccount.of("ann")));
        won(ledger.transfer("t1", NewTransfer.of("bank", "ann", 5)));
        assertEquals("wrong_state", assertThrows(ConflictException.class, ledger::delete).getCode());
        won(ledger.transfer("t2", NewTransfer.of("ann", "bank", 5)));
        assertEquals(List.of("t2", "t1"), ledger.transfersNewestFirst("ann").stream().map(Transfer::getId).toList());
        assertEquals(List.of("old"), client.ledgers("ol").stream().map(Ledger::getName).toList());

        ledger.editAccount("ann", AccountEdit.builder().state(AccountState.CLOSED).build());
        Erasure erasure = typed(ledger.eraseAccount("e1", "ann"));
        Proxy.eventually(() -> ledger.getErasure("e1").getState() == ErasureState.DONE);
        assertTrue(ledger.getTransfer("t1").isErased());
        assertEquals(erasure.getAccount(), ledger.getTransfer("t1").getTo());
        assertEquals(ledger.delete(), ledger.delete());
    }

    private static void service(RushlaneClient client) throws Exception {
        assertEquals(List.of("s"), client.sales().stream().map(Sale::getName).toList());
        assertEquals(List.of("l"), client.ledgers().stream().map(Ledger::getName).toList());
        assertEquals(List.of("admin"), typed(client.key()).getScopes());
        assertEquals(typed(client.health()), client.ready());
        assertTrue(client.metrics().contains("# TYPE"));
        // These two need MongoDB to succeed. The error shows that they reach their handlers.
        var take = NewTake.builder().quantity(1).build();
        var noStock = assertThrows(NotFoundException.class, () -> client.stock("x").take("p", "k", take));
        assertEquals("stock", noStock.getProblem().asMap().get("what"));
        var noStream = assertThrows(NotFoundException.class, () -> client.stream("x").write(List.of(Map.of("a", 1))));
        assertEquals("stream", noStream.getProblem().asMap().get("what"));
    }

    private static List<String> skus(Pager<Item> items) {
        return items.stream().map(Item::getSku).toList();
    }

    private static Line bottles(long quantity) {
        return Line.builder().sku("moutai").quantity(quantity).build();
    }

    private static List<LegAmount> parts(long first, long second) {
        return List.of(LegAmount.of(0, first), LegAmount.of(1, second));
    }

    private static Claim deferred(Result<Claim> result) {
        assertInstanceOf(Result.Deferred.class, result);
        return ((Result.Deferred<Claim>) result).getClaim();
    }

    private static <T> T won(Result<T> result) {
        assertInstanceOf(Result.Won.class, result);
        return ((Result.Won<T>) result).getValue();
    }

    /** Checks that each field that the server sent has a getter which can read it. */
    private static <T extends Model> T typed(T model) throws Exception {
        for (String field : model.asMap().keySet()) {
            Method getter = Arrays.stream(model.getClass().getMethods())
                    .filter(it -> it.getName().matches("(?i)(get|is)?" + field.replace("_", "")))
                    .findAny()
                    .orElseThrow(() -> new AssertionError(model + " has no getter for " + field));
            if (getter.invoke(model) instanceof List<?> list && !list.isEmpty() && list.get(0) instanceof Model first) {
                typed(first);
            }
        }
        return model;
    }
}
