package dev.rushlane;

import static dev.rushlane.Operation.await;
import static dev.rushlane.Request.encode;
import static java.util.Collections.singletonMap;

import dev.rushlane.model.Adjustment;
import dev.rushlane.model.Claim;
import dev.rushlane.model.ClaimConfirmation;
import dev.rushlane.model.ClaimState;
import dev.rushlane.model.Code;
import dev.rushlane.model.CodeRequest;
import dev.rushlane.model.CodeState;
import dev.rushlane.model.CodesAdded;
import dev.rushlane.model.Draw;
import dev.rushlane.model.Erasure;
import dev.rushlane.model.Item;
import dev.rushlane.model.ItemEdit;
import dev.rushlane.model.ItemsAdded;
import dev.rushlane.model.Line;
import dev.rushlane.model.Model;
import dev.rushlane.model.NewAdjustment;
import dev.rushlane.model.NewClaim;
import dev.rushlane.model.NewItem;
import dev.rushlane.model.NewRefund;
import dev.rushlane.model.NewSale;
import dev.rushlane.model.Refund;
import dev.rushlane.model.Sale;
import dev.rushlane.model.SaleEdit;
import dev.rushlane.model.SaleState;
import dev.rushlane.model.SaleTotals;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One sale. Making this object sends nothing, and threads may share it. */
public final class SaleClient extends BookClient<NewClaim, Claim> {
    private final Long maxAgeSeconds;

    SaleClient(Caller caller, String name, Long maxAgeSeconds) {
        super(caller, "sale", name, "claims", Claim::new);
        this.maxAgeSeconds = maxAgeSeconds;
    }

    /** A view whose calls have this deadline. */
    public SaleClient withDeadline(Duration deadline) {
        return new SaleClient(caller.withDeadline(deadline), getName(), maxAgeSeconds);
    }

    /** A view in which {@link #get}, {@link #getItem} and {@link #items} may be this old, in whole seconds. */
    public SaleClient withMaxAge(Duration maxAge) {
        return new SaleClient(caller, getName(), maxAge.getSeconds());
    }

    /** Creates the sale. The same request again changes nothing. */
    public Sale create(NewSale sale) {
        return await(createAsync(sale));
    }

    public CompletableFuture<Sale> createAsync(NewSale sale) {
        return caller.call("sale.create", request("PUT", "").body(sale.asMap()), Sale::new);
    }

    public Sale get() {
        return await(getAsync());
    }

    public CompletableFuture<Sale> getAsync() {
        return caller.call("sale.get", cachedRead(""), Sale::new);
    }

    /** Edits the sale, whatever its version. */
    public Sale edit(SaleEdit edit) {
        return await(editAsync(edit));
    }

    public CompletableFuture<Sale> editAsync(SaleEdit edit) {
        return caller.call("sale.edit", request("PATCH", "").body(edit.asMap()).ifMatch("*"), Sale::new);
    }

    /** Edits the sale if it is at this version. */
    public Sale edit(SaleEdit edit, long version) {
        return await(editAsync(edit, version));
    }

    public CompletableFuture<Sale> editAsync(SaleEdit edit, long version) {
        Request request = request("PATCH", "").body(edit.asMap()).ifMatch(Long.toString(version));
        return caller.call("sale.edit", request, Sale::new);
    }

    /** Adds items. Those that exist are left unchanged. */
    public ItemsAdded addItems(Collection<NewItem> items) {
        return await(addItemsAsync(items));
    }

    public CompletableFuture<ItemsAdded> addItemsAsync(Collection<NewItem> items) {
        return caller.call("sale.add_items", request("POST", "/items").body(itemsBody(items)), ItemsAdded::new);
    }

    public Item getItem(String sku) {
        return await(getItemAsync(sku));
    }

    public CompletableFuture<Item> getItemAsync(String sku) {
        return caller.call("sale.get_item", cachedRead("/items/" + encode(sku)), Item::new);
    }

    public Pager<Item> items() {
        return items(null, null, null);
    }

    /** The items in one state, whose SKU starts with a prefix, and that are or are not sold out. Null means any. */
    public Pager<Item> items(SaleState state, String prefix, Boolean soldOut) {
        return items(state, prefix, soldOut, null, null);
    }

    /** The same, but only the items that do or do not have codes, and a claim that waits for them. Null means any. */
    public Pager<Item> items(SaleState state, String prefix, Boolean soldOut, Boolean hasCodes, Boolean waiting) {
        String stateName = state == null ? null : state.value();
        return Pager.of(caller, "sale.items",
                () -> cachedRead("/items").query("state", stateName).query("prefix", prefix).query("sold_out", soldOut)
                        .query("has_codes", hasCodes).query("waiting", waiting),
                Item::new);
    }

    /** The sums over all items. */
    public SaleTotals totals() {
        return await(totalsAsync());
    }

    public CompletableFuture<SaleTotals> totalsAsync() {
        return caller.call("sale.totals", request("GET", "/totals").alone(), SaleTotals::new);
    }

    /** Edits an item, whatever its version. Setting its total needs a version. */
    public Item editItem(String sku, ItemEdit edit) {
        return await(editItemAsync(sku, edit));
    }

    public CompletableFuture<Item> editItemAsync(String sku, ItemEdit edit) {
        return caller.call("sale.edit_item", itemEdit(sku, edit), Item::new);
    }

    /** Edits an item if it is at this version. */
    public Item editItem(String sku, ItemEdit edit, long version) {
        return await(editItemAsync(sku, edit, version));
    }

    public CompletableFuture<Item> editItemAsync(String sku, ItemEdit edit, long version) {
        return caller.call("sale.edit_item", itemEdit(sku, edit).ifMatch(Long.toString(version)), Item::new);
    }

    /** Restocks or withdraws units, once per id. Its {@code at} schedules it. */
    public Adjustment adjust(String id, NewAdjustment adjustment) {
        return await(adjustAsync(id, adjustment));
    }

    public CompletableFuture<Adjustment> adjustAsync(String id, NewAdjustment adjustment) {
        Request request = request("PUT", "/adjustments/" + encode(id)).body(adjustment.asMap());
        return caller.call("sale.adjust", request, Adjustment::new);
    }

    public Adjustment getAdjustment(String id) {
        return await(getAdjustmentAsync(id));
    }

    public CompletableFuture<Adjustment> getAdjustmentAsync(String id) {
        return caller.call("sale.get_adjustment", request("GET", "/adjustments/" + encode(id)), Adjustment::new);
    }

    /** All adjustments, in order of id. */
    public Pager<Adjustment> adjustments() {
        return Pager.of(caller, "sale.adjustments", () -> request("GET", "/adjustments"), Adjustment::new);
    }

    /** Cancels an adjustment that is still scheduled. */
    public Adjustment cancelAdjustment(String id) {
        return await(cancelAdjustmentAsync(id));
    }

    public CompletableFuture<Adjustment> cancelAdjustmentAsync(String id) {
        Request request = request("POST", "/adjustments/" + encode(id) + "/cancel");
        return caller.call("sale.cancel_adjustment", request, Adjustment::new);
    }

    /** Adds coupon codes to an item, once per id. */
    public CodesAdded addCodes(String sku, String id, CodeRequest codes) {
        return await(addCodesAsync(sku, id, codes));
    }

    public CompletableFuture<CodesAdded> addCodesAsync(String sku, String id, CodeRequest codes) {
        Request request = request("PUT", codesOf(sku) + "/" + encode(id));
        return caller.call("sale.add_codes", request.body(codes.asMap()), CodesAdded::new);
    }

    /** Takes free codes off sale for good, once per id. A taken code stays with its claim. */
    public CodesAdded withdrawCodes(String sku, String id, Collection<String> codes) {
        return await(withdrawCodesAsync(sku, id, codes));
    }

    public CompletableFuture<CodesAdded> withdrawCodesAsync(String sku, String id, Collection<String> codes) {
        Request request = request("PUT", codesOf(sku) + "/" + encode(id)).body(singletonMap("withdraw", codes));
        return caller.call("sale.withdraw_codes", request, CodesAdded::new);
    }

    /** An item's codes, in the order in which they were added. */
    public Pager<Code> codes(String sku) {
        return codes(sku, null);
    }

    /** An item's codes in one state. Null means any. */
    public Pager<Code> codes(String sku, CodeState state) {
        String stateName = state == null ? null : state.value();
        return Pager.of(caller, "sale.codes", () -> request("GET", codesOf(sku)).query("state", stateName), Code::new);
    }

    /** Looks a code up. The result is empty if the item does not have it. */
    public Optional<Code> findCode(String sku, String code) {
        return await(findCodeAsync(sku, code));
    }

    public CompletableFuture<Optional<Code>> findCodeAsync(String sku, String code) {
        Request request = request("GET", codesOf(sku)).query("code", Objects.requireNonNull(code, "code")).alone();
        return caller.call("sale.find_code", request, body -> Page.of(body, Code::new).getData().stream().findFirst());
    }

    /**
     * Claims units. Use one id per purchase attempt, such as an order number. For one purchase per buyer,
     * set {@code per_user} on the sale or the item.
     */
    public Result<Claim> claim(String id, NewClaim claim) {
        return await(claimAsync(id, claim));
    }

    public CompletableFuture<Result<Claim>> claimAsync(String id, NewClaim claim) {
        return acquisition(id, claim).send("sale.claim");
    }

    /**
     * Makes up to 1,000 claims, which are decided in the order of the map. Its keys are the ids. Use it only
     * if the order matters: single calls are batched too, and each is retried on its own.
     */
    public List<BatchResult<Claim>> claimInOrder(Map<String, NewClaim> claims) {
        return await(claimInOrderAsync(claims));
    }

    public CompletableFuture<List<BatchResult<Claim>>> claimInOrderAsync(Map<String, NewClaim> claims) {
        return inOrder("sale.claim_in_order", claims);
    }

    /** Confirms a part of a hold, or adds metadata such as the payment's id, or both. */
    public Claim confirm(String id, ClaimConfirmation confirmation) {
        return await(confirmAsync(id, confirmation));
    }

    public CompletableFuture<Claim> confirmAsync(String id, ClaimConfirmation confirmation) {
        return caller.call("sale.confirm", record("POST", id, "/confirm").body(confirmation.asMap()), Claim::new);
    }

    /** Makes a hold keep only these units. The rest go back on sale. */
    public Claim reduce(String id, Collection<Line> kept) {
        return await(reduceAsync(id, kept));
    }

    public CompletableFuture<Claim> reduceAsync(String id, Collection<Line> kept) {
        return caller.call("sale.reduce", record("POST", id, "/reduce").body(itemsBody(kept)), Claim::new);
    }

    public Claim getClaim(String id) {
        return await(getClaimAsync(id));
    }

    public CompletableFuture<Claim> getClaimAsync(String id) {
        return caller.call("sale.get_claim", record("GET", id, ""), Claim::new);
    }

    /** All claims, in order of id. */
    public Pager<Claim> claims() {
        return claims(null, null);
    }

    /** The claims of one buyer, oldest first, or those in one state, or both. Null means any. */
    public Pager<Claim> claims(String user, ClaimState state) {
        return claims(user, state, null);
    }

    /** The same, but only the winners of the draw with this id. Null means any. */
    public Pager<Claim> claims(String user, ClaimState state, String draw) {
        return listClaims(user, state, draw, null);
    }

    /** The claims of one buyer, newest first. A null state means any. */
    public Pager<Claim> claimsNewestFirst(String user, ClaimState state) {
        return listClaims(Objects.requireNonNull(user, "user"), state, null, "desc");
    }

    /** Refunds a confirmed claim, once per refund id. */
    public Refund refund(String claimId, String refundId, NewRefund refund) {
        return await(refundAsync(claimId, refundId, refund));
    }

    public CompletableFuture<Refund> refundAsync(String claimId, String refundId, NewRefund refund) {
        Request request = record("PUT", claimId, "/refunds/" + encode(refundId)).body(refund.asMap());
        return caller.call("sale.refund", request, Refund::new);
    }

    /** A claim's refunds, in order of id. */
    public Pager<Refund> refunds(String claimId) {
        return Pager.of(caller, "sale.refunds", () -> record("GET", claimId, "/refunds"), Refund::new);
    }

    /** The ids of the claims that are entered in the sale's draw, in byte order. */
    public Pager<String> entries() {
        return Pager.ofPages(caller, "sale.entries",
                () -> request("GET", "/entries"), body -> Page.ofValues(body, String.class::cast));
    }

    /** Starts a draw, once per id. It runs in the background until its state is {@code DONE}. */
    public Draw startDraw(String id, String seed) {
        return await(startDrawAsync(id, seed));
    }

    public CompletableFuture<Draw> startDrawAsync(String id, String seed) {
        Request request = request("PUT", "/draws/" + encode(id)).body(singletonMap("seed", seed));
        return caller.call("sale.start_draw", request, Draw::new);
    }

    public Draw getDraw(String id) {
        return await(getDrawAsync(id));
    }

    public CompletableFuture<Draw> getDrawAsync(String id) {
        return caller.call("sale.get_draw", request("GET", "/draws/" + encode(id)), Draw::new);
    }

    /** All draws, in order of id. */
    public Pager<Draw> draws() {
        return Pager.of(caller, "sale.draws", () -> request("GET", "/draws"), Draw::new);
    }

    /**
     * Starts to erase a buyer, once per id. It runs in the background until {@link #getErasure} says
     * {@code DONE}. The id is kept, so it must not say who the person is.
     */
    public Erasure eraseUser(String id, String user) {
        return await(eraseUserAsync(id, user));
    }

    public CompletableFuture<Erasure> eraseUserAsync(String id, String user) {
        Request request = erasure("PUT", id).body(singletonMap("user", user));
        return caller.call("sale.erase_user", request, Erasure::new);
    }

    private Pager<Claim> listClaims(String user, ClaimState state, String draw, String order) {
        String stateName = state == null ? null : state.value();
        return Pager.of(caller, "sale.claims",
                () -> request("GET", "/claims")
                        .query("user", user).query("state", stateName).query("draw", draw).query("order", order),
                Claim::new);
    }

    private static Map<String, Object> itemsBody(Collection<? extends Model> items) {
        List<Object> fields = new ArrayList<>();
        items.forEach(item -> fields.add(item.asMap()));
        return singletonMap("items", fields);
    }

    private static String codesOf(String sku) {
        return "/items/" + encode(sku) + "/codes";
    }

    private Request cachedRead(String rest) {
        return request("GET", rest).query("max_age", maxAgeSeconds);
    }

    private Request itemEdit(String sku, ItemEdit edit) {
        return request("PATCH", "/items/" + encode(sku)).body(edit.asMap());
    }
}
