// Generated from docs/openapi.json by `npm run generate`. Do not edit.

import type { JsonObject } from "./json.js";

/** A value that a newer server may send. */
export type NewerValue = string & {};

/**
 * An account. `available` is always `balance - held`, and the balances of a ledger's accounts
 * always sum to zero.
 */
export interface Account {
  /** The part of the balance that is not held. */
  available: bigint;
  /** What the account has received, minus what it has paid. */
  balance: bigint;
  /** When it was opened. */
  created_at: string;
  /** No payment takes `available` below this amount. A funding account has no floor. */
  floor?: bigint | null;
  /** The part of the balance that held transfers have set aside. */
  held: bigint;
  /** The account's name within the ledger. */
  id: string;
  /** Starts at 1 and rises with every change of `balance` or `held`. */
  version: number;
}

/** A restock or a withdrawal. */
export interface Adjustment {
  /** When it was made. */
  created_at: string;
  /** The id that the caller gave it. */
  id: string;
  /** One line per SKU, sorted by SKU. */
  items: Array<Delta>;
}

/** Whether the book balances, and the rest of what `rushlane verify --json` prints for it. */
export interface Audit {
  ok: boolean;
}

/** A buyer's request for units. Either all of its lines succeed, or none does. */
export interface BatchedClaim {
  /**
   * How many seconds to hold the units. The default is the sale's `hold_seconds`. If neither is
   * set, the claim is confirmed at once.
   */
  hold_seconds?: number | null;
  /** The id of this write, chosen by the caller. */
  id: string;
  /** From 1 to 1,000 lines. The quantities of lines with the same SKU are added up. */
  items: ReadonlyArray<Line>;
  /** The caller's own data. */
  metadata?: object | null;
  /** The buyer. Per-user limits apply to all claims that have the same string here. */
  user: string;
}

/** A payment from one account to another. */
export interface BatchedTransfer {
  /** The amount, in minor units. */
  amount: bigint | number;
  /** The account that pays. */
  from: string;
  /** If set, the transfer succeeds only if the account `from` is still at this version. */
  from_version?: number | null;
  /** How many seconds to hold the amount in `from`. By default the amount moves at once. */
  hold_seconds?: number | null;
  /** The id of this write, chosen by the caller. */
  id: string;
  /** The caller's own data. */
  metadata?: object | null;
  /** The account that is paid. */
  to: string;
}

/** A claim that won. */
export interface Claim {
  /** When it won. */
  created_at: string;
  /** When the hold expires or expired. It is present only while the claim is held or expired. */
  expires_at?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** One line per SKU. */
  items: Array<ClaimLine>;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** The claim's current state. */
  state: ClaimState | NewerValue;
  /** The buyer. There is none if the id was released before any claim won under it. */
  user?: string | null;
}

/** A claim's units of one item. */
export interface ClaimLine {
  /**
   * The item's available units just after the claim. It is present only in the response to the
   * request that made the claim.
   */
  available?: number | null;
  /** The coupon codes that the claim has now. The field is omitted if there are none. */
  codes?: Array<string>;
  /** The number of units claimed. */
  quantity: number;
  /** How many of the units are refunded. The field is omitted if none are. */
  refunded?: number;
  /** The item's SKU. */
  sku: string;
  /**
   * The item's version just after the claim. It is present only in the response to the request
   * that made the claim.
   */
  version?: number | null;
}

/** The state of a claim. */
export type ClaimState = "held" | "confirmed" | "expired" | "released" | "refunded";

/** Give exactly one of the two fields. */
export interface CodeRequest {
  /** 1 to 1,000 codes of at most 64 bytes each. Case, spaces and hyphens are ignored. */
  codes?: ReadonlyArray<string> | null;
  /** How many unguessable codes to generate. */
  generate?: number | null;
}

/** The result of adding coupon codes. */
export interface CodesAdded {
  /** The number of codes that were new. Each added one unit. */
  added: number;
  /** The new codes. Repeating the request returns them again. */
  codes: Array<string>;
  /** The number of codes that the item already had, or that the request listed twice. */
  existing: number;
  /** The id that the caller gave the request. */
  id: string;
  /** The item's SKU. */
  sku: string;
}

export interface Confirmation {
  /** If the hold has expired, try to acquire the same units or amount again. */
  reacquire?: boolean;
}

/** A number of units to add to one item or, if negative, to withdraw from its available units. */
export interface Delta {
  /** The number of units to add, or to withdraw if negative. It must not be 0. */
  delta: number;
  /** The item's SKU. */
  sku: string;
}

/** One change of a book. */
export interface Event {
  /** When it happened. */
  at: string;
  /**
   * The object that the event is about, such as the claim or the item, as it was just after the
   * change.
   */
  data: JsonObject;
  /**
   * The event's id. It never changes, and ids sort in the order in which the book's events
   * happened. It is also the cursor for reading the events after this one.
   */
  id: string;
  /** What happened, as `noun.verb`, such as `claim.confirmed`. */
  type: string;
}

export interface Extension {
  /** A time within the next 366 days. A hold is never shortened. */
  expires_at: string | Date;
}

export interface Health {
  /** Always `ok`. */
  status: string;
}

/** An item and its stock. `total` is always `available + held + sold`. */
export interface Item {
  /** Units on sale. */
  available: number;
  /** Whether each unit is a coupon code. */
  has_codes: boolean;
  /** Units in held claims. */
  held: number;
  /** An `item.low_stock` event is recorded when the available units fall to this level. */
  low_stock?: number | null;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** The most units of this item that one buyer may have. */
  per_user?: number | null;
  /** The item's name within the sale. */
  sku: string;
  /** Units in confirmed claims, and those refunded without restock. */
  sold: number;
  /** Whether the item accepts claims. The sale must accept them too. */
  state: SaleState | NewerValue;
  /** The total number of units. */
  total: number;
  /** Starts at 1 and rises with every change of the item, claims included. */
  version: number;
}

/** Changes to an item. An absent field stays as it is, and `null` clears one. */
export interface ItemEdit {
  /** An `item.low_stock` event is recorded when the available units fall to this level. */
  low_stock?: number | null;
  /** The caller's own data. It replaces all of the existing metadata. */
  metadata?: object | null;
  /** The most units of this item that one buyer may have. */
  per_user?: number | null;
  /** Pauses, resumes or closes the item. This stops new claims only. */
  state?: SaleState;
  /**
   * The total number of units, which must be at least the number held and sold. An edit that
   * sets it must give the item's version on which the number is based.
   */
  total?: number;
}

/** The result of adding items. */
export interface ItemsAdded {
  /** The number of items that were new. */
  added: number;
  /** The number of items that already existed, and were not changed. */
  existing: number;
}

export interface Key {
  /** The only books that the key may see and change. It is absent if the key has no such limit. */
  books?: Array<string> | null;
  /** Null on a server without keys. */
  name: string | null;
  /** `admin` includes every other scope. */
  scopes: Array<string>;
}

/** A ledger's settings. */
export interface Ledger {
  /** When it was created. */
  created_at: string;
  /** What the amounts count, such as `CNY` or `points`. */
  currency?: string | null;
  /** The ledger's name. */
  name: string;
  /** The number of decimal places in a major unit. */
  scale?: number | null;
}

/** Some units of one item. */
export interface Line {
  /**
   * A specific coupon code of the item. The quantity must then be 1. Case, spaces and hyphens
   * are ignored.
   */
  code?: string | null;
  /**
   * If set, the claim wins only if the item is still at this version. It is not allowed in a
   * refund.
   */
  expected_version?: number | null;
  /** The number of units. */
  quantity?: number;
  /** The item's SKU. */
  sku: string;
}

/** An account to open. The default has a floor of 0, as a wallet does. */
export interface NewAccount {
  /**
   * No payment may take `available` below this amount. `null` makes a funding account, which has
   * no floor and is where money enters the ledger.
   */
  floor?: bigint | number | null;
}

export interface NewAdjustment {
  /** 1 to 1,000 lines. Lines of one SKU are summed. */
  items: ReadonlyArray<Delta>;
}

/** A buyer's request for units. Either all of its lines succeed, or none does. */
export interface NewClaim {
  /**
   * How many seconds to hold the units. The default is the sale's `hold_seconds`. If neither is
   * set, the claim is confirmed at once.
   */
  hold_seconds?: number | null;
  /** From 1 to 1,000 lines. The quantities of lines with the same SKU are added up. */
  items: ReadonlyArray<Line>;
  /** The caller's own data. */
  metadata?: object | null;
  /** The buyer. Per-user limits apply to all claims that have the same string here. */
  user: string;
}

/** An item to put on sale. */
export interface NewItem {
  /** An `item.low_stock` event is recorded when the available units fall to this level. */
  low_stock?: number | null;
  /** The caller's own data. */
  metadata?: object | null;
  /** The most units of this item that one buyer may have. */
  per_user?: number | null;
  /** The item's name within the sale. */
  sku: string;
  /** How many units there are. */
  total: number;
}

export interface NewItems {
  /** 1 to 1,000 items. */
  items: ReadonlyArray<NewItem>;
}

/**
 * A ledger to create. Amounts are always whole numbers of minor units, and these fields only
 * describe them.
 */
export interface NewLedger {
  /** What the amounts count, such as `CNY` or `points`. */
  currency?: string | null;
  /** The number of decimal places in a major unit, such as 2 if amounts are in fen or cents. */
  scale?: number | null;
}

/** A refund of a confirmed claim, whole or in part. */
export interface NewRefund {
  /** The units to refund. The default is all that are not refunded yet. */
  items?: ReadonlyArray<Line> | null;
  /**
   * Whether the units and their codes go back on sale, and stop counting towards the buyer's
   * limits. Otherwise they stay sold.
   */
  restock: boolean;
}

/** A sale to create. */
export interface NewSale {
  /** The time from which claims are no longer accepted. By default the sale does not end. */
  ends_at?: string | Date | null;
  /**
   * How many seconds a claim is held, unless the claim gives its own duration. By default claims
   * are confirmed at once.
   */
  hold_seconds?: number | null;
  /** Up to 1,000 items. More can be added later. */
  items: ReadonlyArray<NewItem>;
  /** The most units that one buyer may have, over all items. */
  per_user?: number | null;
  /** The time from which claims are accepted. By default the sale is open at once. */
  starts_at?: string | Date | null;
}

export interface NewTake {
  /** Take them only at this version of the document. The stock needs a `version_field`. */
  expected_version?: number | null;
  /** The number of units. The default is 1. */
  quantity?: number | null;
  /** Further fields of the record, in up to 16 KiB of plain or Extended JSON. */
  record?: object | null;
}

/** A payment from one account to another. */
export interface NewTransfer {
  /** The amount, in minor units. */
  amount: bigint | number;
  /** The account that pays. */
  from: string;
  /** If set, the transfer succeeds only if the account `from` is still at this version. */
  from_version?: number | null;
  /** How many seconds to hold the amount in `from`. By default the amount moves at once. */
  hold_seconds?: number | null;
  /** The caller's own data. */
  metadata?: object | null;
  /** The account that is paid. */
  to: string;
}

export interface NewTransferRefund {
  /** The default is the whole amount that has not been refunded yet. */
  amount?: bigint | number | null;
}

/** An error. Clients must tolerate new codes and fields. */
export interface Problem<Amount = number> {
  /** With `insufficient_funds`: the account that would pay. */
  account?: string | null;
  /** With `sold_out` and `insufficient_funds`. */
  available?: Amount | null;
  /** With `limit_reached`: the buyer's claim ids. */
  claims?: Array<string> | null;
  /** A stable name for the cause, such as `sold_out`. */
  code: string;
  /** A human-readable description of the cause. */
  detail: string;
  /** With `hold_expired`. */
  expired_at?: string | null;
  /** With `invalid_request` and `too_large`: the field that caused the error. */
  field?: string | null;
  /** With `insufficient_funds`. */
  floor?: Amount | null;
  /** With `sold_out`. */
  held?: number | null;
  /** With `limit_reached`. */
  limit?: number | null;
  /** With `exceeds_refundable`. */
  refundable?: Amount | null;
  /** With `sold_out`, `limit_reached`, `exceeds_refundable` and `insufficient_funds`. */
  requested?: Amount | null;
  /** The item that the refusal is about, if it is about one. */
  sku?: string | null;
  /** With `wrong_state`: the state of the claim or transfer. */
  state?: string | null;
  /** The HTTP status. */
  status: number;
  /** The status in words. */
  title: string;
  /** With `limit_reached`: the units that the buyer has. */
  used?: number | null;
  /** With `version_mismatch`: the current version. */
  version?: number | null;
}

/** A refund of a claim. */
export interface Refund {
  /** The claim's id. */
  claim: string;
  /** When it was made. */
  created_at: string;
  /** The id that the caller gave it. */
  id: string;
  /** What this refund gave back, one line per SKU. */
  items: Array<RefundLine>;
  /** Whether the units went back on sale. */
  restock: boolean;
  /** The claim's current state, which is `refunded` once all its units have been refunded. */
  state: ClaimState | NewerValue;
}

/** A refund's units of one item. */
export interface RefundLine {
  /** The coupon codes of those units. The field is omitted if there are none. */
  codes?: Array<string>;
  /** The number of units refunded. */
  quantity: number;
  /** The item's SKU. */
  sku: string;
}

/** One result per row, with totals: the rows `read`, and a count for each outcome. */
export interface RowResults {
  results: Array<{
    /** `inserted`, `updated`, `unchanged`, `duplicate` or `rejected`. */
    outcome: string;
    /** Why it was rejected. */
    reason?: string | null;
  }>;
}

/** A sale's settings. */
export interface Sale {
  /** When the sale was created. */
  created_at: string;
  /** The time from which claims are no longer accepted. */
  ends_at?: string | null;
  /** How many seconds a claim is held, unless the claim gives its own duration. */
  hold_seconds?: number | null;
  /** The sale's name. */
  name: string;
  /** The current time on the clock that starts and ends the sale. Use it for countdowns. */
  now: string;
  /** The most units that one buyer may have, over all items. */
  per_user?: number | null;
  /** The time from which claims are accepted. */
  starts_at?: string | null;
  /** Whether the sale accepts claims between its start and end times. */
  state: SaleState | NewerValue;
  /** Starts at 1 and rises with every edit of the settings. Claims do not change it. */
  version: number;
}

/** Changes to a sale's settings. An absent field stays as it is, and `null` clears one. */
export interface SaleEdit {
  /** The time from which claims are no longer accepted. */
  ends_at?: string | Date | null;
  /** How many seconds new claims are held. */
  hold_seconds?: number | null;
  /** The most units that one buyer may have, over all items. */
  per_user?: number | null;
  /** The time from which claims are accepted. */
  starts_at?: string | Date | null;
  /** Pauses, resumes or closes the sale. This stops new claims only. */
  state?: SaleState;
}

/** Whether a sale or an item accepts new claims. Any state can be changed to any other. */
export type SaleState = "open" | "paused" | "closed";

/** Units that were taken from a stock document. */
export interface Take {
  /** The stock document's id. */
  id: string;
  /** The key under which the units were taken. */
  key: string;
  /** The number of units. */
  quantity: number;
  /** The units that were left just after this take. A replay does not have it. */
  stock?: number | null;
  /** The document's version just after this take, if it has one. A replay does not have it. */
  version?: number | null;
}

/** A transfer. */
export interface Transfer {
  /** The amount, in minor units. */
  amount: bigint;
  /** When it was decided. */
  created_at: string;
  /** When the hold expires or expired. It is present only while the transfer is held or expired. */
  expires_at?: string | null;
  /** The account that pays. There is none if the id was released before any transfer used it. */
  from?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** How much of the amount is refunded. */
  refunded: bigint;
  /** The transfer's current state. */
  state: TransferState | NewerValue;
  /** The account that is paid. There is none if the id was released before any transfer used it. */
  to?: string | null;
}

/** A refund of a transfer. */
export interface TransferRefund {
  /** The amount that this refund moved back, in minor units. */
  amount: bigint;
  /** When it was made. */
  created_at: string;
  /** The id that the caller gave it. */
  id: string;
  /** The transfer's current state, which is `refunded` once the whole amount has been refunded. */
  state: TransferState | NewerValue;
  /** The transfer's id. */
  transfer: string;
}

/** The state of a transfer. */
export type TransferState = "held" | "confirmed" | "expired" | "released" | "refunded" | "refused";
