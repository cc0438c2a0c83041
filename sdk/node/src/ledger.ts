import { Book } from "./book.js";
import type { CallOptions } from "./call.js";
import type { LedgerEvent } from "./events.js";
import type { List, ListOptions } from "./list.js";
import type * as api from "./models.js";
import { checkMoney, toAccount, toTransfer, toTransferRefund } from "./money.js";
import type { Failed, Result } from "./results.js";
import { segment, type Routes } from "./routes.js";

export type TransferResult = Result<api.Transfer, bigint>;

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
    checkMoney("floor", account.floor ?? 0);
    return toAccount(await this.routes.write("PUT", `/accounts/${segment(id)}`, account, options));
  }

  async getAccount(id: string, options?: CallOptions): Promise<api.Account> {
    return toAccount(await this.routes.read(`/accounts/${segment(id)}`, options));
  }

  listAccounts(options: ListOptions = {}): List<api.Account> {
    return this.routes.list("/accounts", {}, options, toAccount);
  }

  /** Moves or holds an amount. Use a new id for each attempt to pay. */
  async transfer(id: string, transfer: api.NewTransfer, options?: CallOptions): Promise<TransferResult> {
    checkMoney("amount", transfer.amount);
    return await this.contended(id, transfer).send(options);
  }

  /** Does what `settle()` of an unknown result does, for use after a restart. */
  async settle(id: string, transfer: api.NewTransfer, options?: CallOptions): Promise<TransferResult> {
    checkMoney("amount", transfer.amount);
    return this.contended(id, transfer).settle(options);
  }

  /** Makes up to 1,000 transfers, which are decided in order. Plain `transfer` calls are batched too. */
  async transferInOrder(
    transfers: readonly api.BatchedTransfer[],
    options?: CallOptions,
  ): Promise<(TransferResult | Failed)[]> {
    for (const { amount } of transfers) checkMoney("amount", amount);
    return this.inOrder(transfers, options);
  }

  async getTransfer(id: string, options?: CallOptions): Promise<api.Transfer> {
    return toTransfer(await this.routes.read(this.pathOf(id), options));
  }

  /** One account's transfers are listed oldest first. Otherwise the order is by id. */
  listTransfers(options: ListOptions & { account?: string } = {}): List<api.Transfer> {
    return this.routes.list("/transfers", { account: options.account }, options, toTransfer);
  }

  async refund(
    transferId: string,
    refundId: string,
    refund: api.NewTransferRefund = {},
    options?: CallOptions,
  ): Promise<api.TransferRefund> {
    checkMoney("amount", refund.amount ?? 0);
    const path = `${this.pathOf(transferId)}/refunds/${segment(refundId)}`;
    return toTransferRefund(await this.routes.write("PUT", path, refund, options));
  }
}
