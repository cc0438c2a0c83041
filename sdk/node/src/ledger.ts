import { Book } from "./book.js";
import type { CallOptions } from "./call.js";
import type { LedgerEvent } from "./events.js";
import type { List, ListOptions } from "./list.js";
import type * as api from "./models.js";
import { checkAmounts, checkBounds, checkTransfer, toAccount, toStatement, toStatementRow, toTransfer, toTransferRefund } from "./money.js";
import type { Failed, Result } from "./results.js";
import { query, segment, type Routes } from "./routes.js";
import { statementFilter, type StatementOptions } from "./statements.js";

export type TransferResult = Result<api.Transfer, bigint>;

export type TransferConfirmOptions = api.TransferConfirmation & CallOptions;

export class LedgerResource extends Book<api.Transfer, bigint, LedgerEvent> {
  constructor(routes: Routes) {
    super(routes, "transfers", toTransfer);
  }

  async create(ledger: api.NewLedger = {}, options?: CallOptions): Promise<api.Ledger> {
    return this.routes.write("PUT", "", ledger, options);
  }

  async get(options?: CallOptions): Promise<api.Ledger> {
    return this.routes.read("", options);
  }

  async openAccount(id: string, account: api.NewAccount = {}, options?: CallOptions): Promise<api.Account> {
    checkBounds(account);
    return toAccount(await this.routes.write("PUT", `/accounts/${segment(id)}`, account, options));
  }

  /** Opens up to 10,000 accounts. Those that already exist are left unchanged. */
  async openAccounts(request: api.NewAccounts, options?: CallOptions): Promise<api.AccountsOpened> {
    request.accounts.forEach(checkBounds);
    return this.routes.write("POST", "/accounts", request, options);
  }

  /** Freezes, closes or reopens an account, or changes its settings. With `version`, only if it is still at that one. */
  async editAccount(id: string, changes: api.AccountEdit, options?: CallOptions & { version?: number }): Promise<api.Account> {
    checkBounds(changes);
    return toAccount(await this.routes.edit(`/accounts/${segment(id)}`, changes, options));
  }

  async getAccount(id: string, options?: CallOptions): Promise<api.Account> {
    return toAccount(await this.routes.read(`/accounts/${segment(id)}`, options));
  }

  /** `prefix` keeps only the accounts whose id starts with it. */
  listAccounts(options: ListOptions & { prefix?: string; state?: api.AccountState } = {}): List<api.Account> {
    return this.routes.list("/accounts", { prefix: options.prefix, state: options.state }, options, toAccount);
  }

  /** One page of an account's movements, with the opening and the closing balance of the whole range. */
  async getStatement(account: string, options: StatementOptions = {}): Promise<api.Statement> {
    const parameters = query({ ...statementFilter(options), after: options.after, limit: options.limit });
    return toStatement(await this.routes.readAlone(`/accounts/${segment(account)}/statement${parameters}`, options));
  }

  /** The rows of every page of a statement. They leave out what moves after the first page is read. */
  listStatementRows(account: string, options: StatementOptions = {}): List<api.StatementRow> {
    return this.routes.list(`/accounts/${segment(account)}/statement`, statementFilter(options), options, toStatementRow);
  }

  /** Moves or holds an amount, or all of several `legs`. Use a new id for each attempt to pay. */
  async transfer(id: string, transfer: api.NewTransfer, options?: CallOptions): Promise<TransferResult> {
    checkTransfer(transfer);
    return await this.contended(id, transfer).send(options);
  }

  /** Does what `settle()` of an unknown result does, for use after a restart. */
  async settle(id: string, transfer: api.NewTransfer, options?: CallOptions): Promise<TransferResult> {
    checkTransfer(transfer);
    return this.contended(id, transfer).settle(options);
  }

  /** Makes up to 1,000 transfers, which are decided in order. Plain `transfer` calls are batched too. */
  async transferInOrder(
    transfers: readonly (api.NewTransfer & { id: string })[],
    options?: CallOptions,
  ): Promise<(TransferResult | Failed)[]> {
    transfers.forEach(checkTransfer);
    return this.inOrder(transfers, options);
  }

  /**
   * Confirms a hold. With `amount` or `legs`, it pays only that much and frees the rest. If the hold has
   * expired, this throws `hold_expired`, unless `reacquire` is set.
   */
  override async confirm(id: string, options: TransferConfirmOptions = {}): Promise<api.Transfer> {
    checkAmounts(options);
    const { reacquire, amount, legs } = options;
    return toTransfer(await this.routes.write("POST", `${this.pathOf(id)}/confirm`, { reacquire, amount, legs }, options));
  }

  /** Makes a hold keep only `amount` or `legs`. The rest is free again. */
  async reduce(id: string, reduction: api.TransferReduction, options?: CallOptions): Promise<api.Transfer> {
    checkAmounts(reduction);
    return toTransfer(await this.routes.write("POST", `${this.pathOf(id)}/reduce`, reduction, options));
  }

  async getTransfer(id: string, options?: CallOptions): Promise<api.Transfer> {
    return toTransfer(await this.routes.read(this.pathOf(id), options));
  }

  /** One account's transfers are listed oldest first, unless `order` is `desc`. Otherwise the order is by id. */
  listTransfers(options: ListOptions & { account?: string; order?: "asc" | "desc" } = {}): List<api.Transfer> {
    return this.routes.list("/transfers", { account: options.account, order: options.order }, options, toTransfer);
  }

  async refund(
    transferId: string,
    refundId: string,
    refund: api.NewTransferRefund = {},
    options?: CallOptions,
  ): Promise<api.TransferRefund> {
    checkAmounts(refund);
    const path = `${this.pathOf(transferId)}/refunds/${segment(refundId)}`;
    return toTransferRefund(await this.routes.write("PUT", path, refund, options));
  }

  /** A transfer's refunds, in order of id. */
  listRefunds(transferId: string, options: ListOptions = {}): List<api.TransferRefund> {
    return this.routes.list(`${this.pathOf(transferId)}/refunds`, {}, options, toTransferRefund);
  }

  /**
   * Starts to erase an account, which runs in the background until `getErasure` says `done`. The id is kept,
   * so it must not say who the person is.
   */
  async eraseAccount(id: string, erasure: api.NewAccountErasure, options?: CallOptions): Promise<api.Erasure> {
    return this.routes.writeAlone(`/erasures/${segment(id)}`, erasure, options, "PUT");
  }
}
