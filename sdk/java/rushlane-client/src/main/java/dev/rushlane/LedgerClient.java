package dev.rushlane;

import static dev.rushlane.Operation.await;
import static dev.rushlane.Request.encode;

import dev.rushlane.model.Account;
import dev.rushlane.model.Ledger;
import dev.rushlane.model.NewAccount;
import dev.rushlane.model.NewLedger;
import dev.rushlane.model.NewTransfer;
import dev.rushlane.model.NewTransferRefund;
import dev.rushlane.model.Transfer;
import dev.rushlane.model.TransferRefund;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One ledger. Making this object sends nothing, and threads may share it. */
public final class LedgerClient extends BookClient<NewTransfer, Transfer> {
    LedgerClient(Caller caller, String name) {
        super(caller, "ledger", name, "transfers", Transfer::new);
    }

    /** A view whose calls have this deadline. */
    public LedgerClient withDeadline(Duration deadline) {
        return new LedgerClient(caller.withDeadline(deadline), getName());
    }

    /** Creates the ledger. The same request again changes nothing. */
    public Ledger create(NewLedger ledger) {
        return await(createAsync(ledger));
    }

    public CompletableFuture<Ledger> createAsync(NewLedger ledger) {
        return caller.call("ledger.create", request("PUT", "").body(ledger.asMap()), Ledger::new);
    }

    public Ledger get() {
        return await(getAsync());
    }

    public CompletableFuture<Ledger> getAsync() {
        return caller.call("ledger.get", request("GET", ""), Ledger::new);
    }

    /** Opens an account. The same request again changes nothing. */
    public Account createAccount(String id, NewAccount account) {
        return await(createAccountAsync(id, account));
    }

    public CompletableFuture<Account> createAccountAsync(String id, NewAccount account) {
        Request request = request("PUT", "/accounts/" + encode(id)).body(account.asMap());
        return caller.call("ledger.create_account", request, Account::new);
    }

    public Account getAccount(String id) {
        return await(getAccountAsync(id));
    }

    public CompletableFuture<Account> getAccountAsync(String id) {
        return caller.call("ledger.get_account", request("GET", "/accounts/" + encode(id)), Account::new);
    }

    public Pager<Account> accounts() {
        return Pager.of(caller, "ledger.accounts", () -> request("GET", "/accounts"), Account::new);
    }

    /** Moves or holds an amount. Use one id per payment attempt. */
    public Result<Transfer> transfer(String id, NewTransfer transfer) {
        return await(transferAsync(id, transfer));
    }

    public CompletableFuture<Result<Transfer>> transferAsync(String id, NewTransfer transfer) {
        return acquisition(id, transfer).send("ledger.transfer");
    }

    /**
     * Makes up to 1,000 transfers, which are decided in the order of the map. Its keys are the ids. Use it
     * only if the order matters: single calls are batched too, and each is retried on its own.
     */
    public List<BatchResult<Transfer>> transferInOrder(Map<String, NewTransfer> transfers) {
        return await(transferInOrderAsync(transfers));
    }

    public CompletableFuture<List<BatchResult<Transfer>>> transferInOrderAsync(Map<String, NewTransfer> transfers) {
        return inOrder("ledger.transfer_in_order", transfers);
    }

    public Transfer getTransfer(String id) {
        return await(getTransferAsync(id));
    }

    public CompletableFuture<Transfer> getTransferAsync(String id) {
        return caller.call("ledger.get_transfer", record("GET", id, ""), Transfer::new);
    }

    /** All transfers, in order of id. */
    public Pager<Transfer> transfers() {
        return transfers(null);
    }

    /** One account's transfers, oldest first. */
    public Pager<Transfer> transfers(String account) {
        return Pager.of(caller, "ledger.transfers",
                () -> request("GET", "/transfers").query("account", account), Transfer::new);
    }

    /** Refunds a confirmed transfer, once per refund id. */
    public TransferRefund refund(String id, String refundId, NewTransferRefund refund) {
        return await(refundAsync(id, refundId, refund));
    }

    public CompletableFuture<TransferRefund> refundAsync(String id, String refundId, NewTransferRefund refund) {
        Request request = record("PUT", id, "/refunds/" + encode(refundId)).body(refund.asMap());
        return caller.call("ledger.refund", request, TransferRefund::new);
    }
}
