import { Book } from "./book.js";
import type { CallOptions } from "./call.js";
import type { SaleEvent } from "./events.js";
import type { List, ListOptions, Page } from "./list.js";
import type * as api from "./models.js";
import type { Failed, Result } from "./results.js";
import { asIs, query, segment, type Routes } from "./routes.js";

export type ClaimResult = Result<api.Claim>;

export type ClaimConfirmOptions = api.ClaimConfirmation & CallOptions;

export interface ReadOptions extends CallOptions {
  /** Accept an answer from the server's memory that is up to this many seconds old. */
  maxAge?: number | undefined;
}

export interface ItemListOptions extends ListOptions, ReadOptions {
  /** Only the items whose SKU starts with this. */
  prefix?: string;
  state?: api.SaleState;
  /** Only the items that are sold out or, with `false`, only the others. */
  soldOut?: boolean;
  /** Only the items that have coupon codes or, with `false`, only the others. */
  hasCodes?: boolean;
  /** Only the items that a claim waits for or, with `false`, only the others. */
  waiting?: boolean;
}

export class SaleResource extends Book<api.Claim, number, SaleEvent> {
  constructor(routes: Routes) {
    super(routes, "claims", asIs);
  }

  async create(sale: api.NewSale, options?: CallOptions): Promise<api.Sale> {
    return this.routes.write("PUT", "", sale, options);
  }

  async get(options: ReadOptions = {}): Promise<api.Sale> {
    return this.routes.read(query({ max_age: options.maxAge }), options);
  }

  /** Edits the settings, if they are still at `version`. `"*"` accepts any version. */
  async edit(changes: api.SaleEdit, options: CallOptions & { version: number | "*" }): Promise<api.Sale> {
    return this.routes.edit("", changes, options);
  }

  /** Adds items. Those that already exist are left unchanged. */
  async addItems(items: api.NewItems, options?: CallOptions): Promise<api.ItemsAdded> {
    return this.routes.write("POST", "/items", items, options);
  }

  async getItem(sku: string, options: ReadOptions = {}): Promise<api.Item> {
    return this.routes.read(`/items/${segment(sku)}${query({ max_age: options.maxAge })}`, options);
  }

  listItems(options: ItemListOptions = {}): List<api.Item> {
    const { prefix, state, soldOut, hasCodes, waiting, maxAge } = options;
    const filter = { prefix, state, sold_out: soldOut, has_codes: hasCodes, waiting, max_age: maxAge };
    return this.routes.list("/items", filter, options);
  }

  /** The sums over all items. */
  async totals(options?: CallOptions): Promise<api.SaleTotals> {
    return this.routes.readAlone("/totals", options);
  }

  /** Edits an item. A change of `total` needs the item's `version`. */
  async editItem(sku: string, changes: api.ItemEdit, options?: CallOptions & { version?: number }): Promise<api.Item> {
    return this.routes.edit(`/items/${segment(sku)}`, changes, options);
  }

  /** Restocks, or withdraws available units. `at` schedules it. */
  async adjust(id: string, adjustment: api.NewAdjustment, options?: CallOptions): Promise<api.Adjustment> {
    return this.routes.write("PUT", `/adjustments/${segment(id)}`, adjustment, options);
  }

  async getAdjustment(id: string, options?: CallOptions): Promise<api.Adjustment> {
    return this.routes.read(`/adjustments/${segment(id)}`, options);
  }

  listAdjustments(options: ListOptions = {}): List<api.Adjustment> {
    return this.routes.list("/adjustments", {}, options);
  }

  /** Cancels an adjustment that is still scheduled. */
  async cancelAdjustment(id: string, options?: CallOptions): Promise<api.Adjustment> {
    return this.routes.write("POST", `/adjustments/${segment(id)}/cancel`, {}, options);
  }

  /** Adds coupon codes to an item. Each new code adds one unit. */
  async addCodes(sku: string, id: string, codes: api.CodeRequest, options?: CallOptions): Promise<api.CodesAdded> {
    return this.routes.write("PUT", `/items/${segment(sku)}/codes/${segment(id)}`, codes, options);
  }

  /** Takes free codes off sale for good. A taken code stays with its claim. */
  withdrawCodes(sku: string, id: string, codes: readonly string[], options?: CallOptions): Promise<api.CodesAdded> {
    return this.addCodes(sku, id, { withdraw: codes }, options);
  }

  /** An item's codes, in the order in which they were added. */
  listCodes(sku: string, options: ListOptions & { state?: api.CodeState } = {}): List<api.Code> {
    return this.routes.list(`/items/${segment(sku)}/codes`, { state: options.state }, options);
  }

  /** Looks a code up. The result is undefined if the item does not have it. */
  async findCode(sku: string, code: string, options?: CallOptions): Promise<api.Code | undefined> {
    const path = `/items/${segment(sku)}/codes?code=${segment(code)}`;
    return (await this.routes.readAlone<Page<api.Code>>(path, options)).data[0];
  }

  /** Claims units. Use a new id, such as an order number, for each attempt to buy. */
  async claim(id: string, claim: api.NewClaim, options?: CallOptions): Promise<ClaimResult> {
    return await this.contended(id, claim).send(options);
  }

  /** Does what `settle()` of an unknown result does, for use after a restart. */
  async settle(id: string, claim: api.NewClaim, options?: CallOptions): Promise<ClaimResult> {
    return this.contended(id, claim).settle(options);
  }

  /** Makes up to 1,000 claims, which are decided in order. Plain `claim` calls are batched too. */
  claimInOrder(claims: readonly api.BatchedClaim[], options?: CallOptions): Promise<(ClaimResult | Failed)[]> {
    return this.inOrder(claims, options);
  }

  /**
   * Confirms a hold, or only its `items`, and merges `metadata` into the claim's own. If the hold has
   * expired, this throws `hold_expired`, unless `reacquire` is set.
   */
  override async confirm(id: string, options: ClaimConfirmOptions = {}): Promise<api.Claim> {
    const { reacquire, items, metadata } = options;
    return this.routes.write("POST", `${this.pathOf(id)}/confirm`, { reacquire, items, metadata }, options);
  }

  /** Makes a hold keep only `items`. The rest goes back on sale. */
  async reduce(id: string, reduction: api.Reduction, options?: CallOptions): Promise<api.Claim> {
    return this.routes.write("POST", `${this.pathOf(id)}/reduce`, reduction, options);
  }

  async getClaim(id: string, options?: CallOptions): Promise<api.Claim> {
    return this.routes.read(this.pathOf(id), options);
  }

  /**
   * One buyer's claims are listed oldest first, unless `order` is `desc`. Otherwise the order is by id.
   * `draw` keeps only that draw's winners.
   */
  listClaims(
    options: ListOptions & { user?: string; state?: api.ClaimState; draw?: string; order?: "asc" | "desc" } = {},
  ): List<api.Claim> {
    const { user, state, draw, order } = options;
    return this.routes.list("/claims", { user, state, draw, order }, options);
  }

  async refund(claimId: string, refundId: string, refund: api.NewRefund, options?: CallOptions): Promise<api.Refund> {
    return this.routes.write("PUT", `${this.pathOf(claimId)}/refunds/${segment(refundId)}`, refund, options);
  }

  /** A claim's refunds, in order of id. */
  listRefunds(claimId: string, options: ListOptions = {}): List<api.Refund> {
    return this.routes.list(`${this.pathOf(claimId)}/refunds`, {}, options);
  }

  /** The ids of the claims that are entered in the sale's draw, in byte order. */
  listEntries(options: ListOptions = {}): List<string> {
    return this.routes.list("/entries", {}, options);
  }

  /** Starts a draw, which runs in the background until its state is `done`. */
  async startDraw(id: string, draw: api.NewDraw, options?: CallOptions): Promise<api.Draw> {
    return this.routes.write("PUT", `/draws/${segment(id)}`, draw, options);
  }

  async getDraw(id: string, options?: CallOptions): Promise<api.Draw> {
    return this.routes.read(`/draws/${segment(id)}`, options);
  }

  /** All draws, in order of id. */
  listDraws(options: ListOptions = {}): List<api.Draw> {
    return this.routes.list("/draws", {}, options);
  }

  /**
   * Starts to erase a buyer, which runs in the background until `getErasure` says `done`. The id is kept,
   * so it must not say who the person is.
   */
  async eraseUser(id: string, erasure: api.NewUserErasure, options?: CallOptions): Promise<api.Erasure> {
    return this.routes.writeAlone(`/erasures/${segment(id)}`, erasure, options, "PUT");
  }
}
