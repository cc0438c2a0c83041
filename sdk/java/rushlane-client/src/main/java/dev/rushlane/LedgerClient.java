package dev.rushlane;

import static dev.rushlane.Operation.await;
import static dev.rushlane.Request.encode;
import static java.util.Collections.singletonMap;

import dev.rushlane.model.Account;
import dev.rushlane.model.AccountEdit;
import dev.rushlane.model.AccountState;
import dev.rushlane.model.AccountsOpened;
import dev.rushlane.model.Erasure;
import dev.rushlane.model.Ledger;
import dev.rushlane.model.ListedAccount;
import dev.rushlane.model.NewAccount;
import dev.rushlane.model.NewLedger;
import dev.rushlane.model.NewTransfer;
import dev.rushlane.model.NewTransferRefund;
import dev.rushlane.model.Transfer;
import dev.rushlane.model.TransferConfirmation;
import dev.rushlane.model.TransferReduction;
import dev.rushlane.model.TransferRefund;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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

    /** Opens up to 10,000 accounts. Those that exist are left unchanged. */
    public AccountsOpened createAccounts(Collection<ListedAccount> accounts) {
        return await(createAccountsAsync(accounts));
    }

    public CompletableFuture<AccountsOpened> createAccountsAsync(Collection<ListedAccount> accounts) {
        List<Object> fields = new ArrayList<>();
        accounts.forEach(account -> fields.add(account.asMap()));
        Request request = request("POST", "/accounts").body(singletonMap("accounts", fields));
        return caller.call("ledger.create_accounts", request, AccountsOpened::new);
    }

    /** Freezes, closes or reopens an account, or changes its settings, whatever its version. */
    public Account editAccount(String id, AccountEdit edit) {
        return await(editAccountAsync(id, edit));
    }

    public CompletableFuture<Account> editAccountAsync(String id, AccountEdit edit) {
        return caller.call("ledger.edit_account", accountEdit(id, edit), Account::new);
    }

    /** Edits an account if it is at this version. */
    public Account editAccount(String id, AccountEdit edit, long version) {
        return await(editAccountAsync(id, edit, version));
    }

    public CompletableFuture<Account> editAccountAsync(String id, AccountEdit edit, long version) {
        return caller.call("ledger.edit_account", accountEdit(id, edit).ifMatch(Long.toString(version)), Account::new);
    }

    public Account getAccount(String id) {
        return await(getAccountAsync(id));
    }

    public CompletableFuture<Account> getAccountAsync(String id) {
        return caller.call("ledger.get_account", request("GET", "/accounts/" + encode(id)), Account::new);
    }

    public Pager<Account> accounts() {
        return accounts(null, null);
    }

    /** The accounts in one state, or those whose id starts with a prefix, or both. Null means any. */
    public Pager<Account> accounts(AccountState state, String prefix) {
        String stateName = state == null ? null : state.value();
        return Pager.of(caller, "ledger.accounts",
                () -> request("GET", "/accounts").query("state", stateName).query("prefix", prefix), Account::new);
    }

    /** An account's movements, each with the balance after it. */
    public StatementQuery statement(String account) {
        return new StatementQuery(caller, () -> request("GET", "/accounts/" + encode(account) + "/statement"));
    }

    /** Moves or holds an amount, or all of several legs. Use one id per payment attempt. */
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

    /** Pays only a part of a hold, and frees the rest. */
    public Transfer confirm(String id, TransferConfirmation confirmation) {
        return await(confirmAsync(id, confirmation));
    }

    public CompletableFuture<Transfer> confirmAsync(String id, TransferConfirmation confirmation) {
        return caller.call("ledger.confirm", record("POST", id, "/confirm").body(confirmation.asMap()), Transfer::new);
    }

    /** Makes a hold keep only this much. The rest is free again. */
    public Transfer reduce(String id, TransferReduction kept) {
        return await(reduceAsync(id, kept));
    }

    public CompletableFuture<Transfer> reduceAsync(String id, TransferReduction kept) {
        return caller.call("ledger.reduce", record("POST", id, "/reduce").body(kept.asMap()), Transfer::new);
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

    /** One account's transfers, newest first. */
    public Pager<Transfer> transfersNewestFirst(String account) {
        Objects.requireNonNull(account, "account");
        return Pager.of(caller, "ledger.transfers",
                () -> request("GET", "/transfers").query("account", account).query("order", "desc"), Transfer::new);
    }

    /** Refunds a confirmed transfer, once per refund id. */
    public TransferRefund refund(String id, String refundId, NewTransferRefund refund) {
        return await(refundAsync(id, refundId, refund));
    }

    public CompletableFuture<TransferRefund> refundAsync(String id, String refundId, NewTransferRefund refund) {
        Request request = record("PUT", id, "/refunds/" + encode(refundId)).body(refund.asMap());
        return caller.call("ledger.refund", request, TransferRefund::new);
    }

    /** A transfer's refunds, in order of id. */
    public Pager<TransferRefund> refunds(String id) {
        return Pager.of(caller, "ledger.refunds", () -> record("GET", id, "/refunds"), TransferRefund::new);
    }

    /**
     * Starts to erase an account, once per id. It runs in the background until {@link #getErasure} says
     * {@code DONE}. The id is kept, so it must not say who the person is.
     */
    public Erasure eraseAccount(String id, String account) {
        return await(eraseAccountAsync(id, account));
    }

    public CompletableFuture<Erasure> eraseAccountAsync(String id, String account) {
        Request request = erasure("PUT", id).body(singletonMap("account", account));
        return caller.call("ledger.erase_account", request, Erasure::new);
    }

    private Request accountEdit(String id, AccountEdit edit) {
        return request("PATCH", "/accounts/" + encode(id)).body(edit.asMap());
    }
}
