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
  /** No payment takes the balance above this amount. The field is omitted if there is none. */
  ceiling?: bigint | null;
  /** When it was opened. */
  created_at: string;
  /** No payment takes `available` below this amount. A funding account has no floor. */
  floor?: bigint | null;
  /** The part of the balance that held transfers have set aside. */
  held: bigint;
  /** The account's name within the ledger. */
  id: string;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** Whether it pays and receives. */
  state: AccountState | NewerValue;
  /** Starts at 1 and rises with every edit, and every change of `balance` or `held`. */
  version: number;
}

/** Changes to an account. An absent field stays as it is, and `null` clears one. */
export interface AccountEdit {
  /** The new ceiling. It must cover the balance and the holds that are payable to the account. */
  ceiling?: bigint | number | null;
  /** The new floor. If `available` is below it, the account pays nothing until it is above. */
  floor?: bigint | number | null;
  /** The caller's own data. It replaces all of the existing metadata. */
  metadata?: object | null;
  /** Freezes, closes or reopens the account. */
  state?: AccountState;
}

/** The state of an account. Any state can be changed to any other, but only an empty account can close. */
export type AccountState = "open" | "frozen" | "closed";

/** The result of opening many accounts. */
export interface AccountsOpened {
  /** The number of accounts that were new. */
  added: number;
  /** The number of accounts that already existed, and were not changed. */
  existing: number;
}

/** A restock or a withdrawal. */
export interface Adjustment {
  /** What a scheduled adjustment changed, if the stock at its time allowed only a part of `items`. */
  applied?: Array<Delta> | null;
  /** The time that it was scheduled for. */
  at?: string | null;
  /** When it was made. */
  created_at: string;
  /** The id that the caller gave it. */
  id: string;
  /** One line per SKU, sorted by SKU. */
  items: Array<Delta>;
  /** The adjustment's current state. */
  state: AdjustmentState | NewerValue;
}

/** The state of an adjustment. */
export type AdjustmentState = "scheduled" | "applied" | "cancelled";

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
  /**
   * Up to 8 values by name, such as `phone`, for the limits that count by them. Values are compared
   * exactly.
   */
  identities?: Record<string, string> | null;
  /** From 1 to 1,000 lines. The quantities of lines with the same SKU are added up. */
  items: ReadonlyArray<Line>;
  /** The caller's own data. */
  metadata?: object | null;
  /** The buyer. Per-user limits apply to all claims that have the same string here. */
  user: string;
  /**
   * If the item is sold out, wait this many seconds for units to come back. The claim must have one
   * line, without a code.
   */
  wait_seconds?: number | null;
}

/**
 * A payment from one account to another, or several that are made together. Give either `from`, `to`
 * and `amount`, or `legs`.
 */
export interface BatchedTransfer {
  /** The amount, in minor units. */
  amount?: bigint | number;
  /** Makes it a chargeback, which ignores floors and freezes. Over HTTP it needs the scope `admin`. */
  force?: boolean;
  /** The account that pays. */
  from?: string;
  /**
   * If set, the transfer succeeds only if the account `from`, or that of the first leg, is still at
   * this version.
   */
  from_version?: number | null;
  /** How many seconds to hold the amount in `from`. By default the amount moves at once. */
  hold_seconds?: number | null;
  /** The id of this write, chosen by the caller. */
  id: string;
  /**
   * Up to 100 payments. They are judged in order, so one can spend what an earlier one has paid in.
   * Either all of them are made, or none is.
   */
  legs?: ReadonlyArray<NewLeg> | null;
  /** The caller's own data. */
  metadata?: object | null;
  /** The account that is paid. */
  to?: string;
}

/** A claim that has won, is waiting or is entered in a draw. */
export interface Claim {
  /** While it is waiting: at most this many claims for its item are before it. */
  ahead?: number | null;
  /** When it was confirmed. It is missing for a hold that an earlier release confirmed. */
  confirmed_at?: string | null;
  /** When it was made. */
  created_at: string;
  /** The id of the draw that it won. */
  draw?: string | null;
  /** Whether the buyer, the identities and the metadata are erased. The field is omitted if they are not. */
  erased?: boolean;
  /**
   * When the hold or the wait ends or ended. It is present only while the claim is held, waiting
   * or expired.
   */
  expires_at?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** The identities that the request gave. The field is omitted if there are none. */
  identities?: Record<string, string>;
  /** One line per SKU. */
  items: Array<ClaimLine>;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** The claim's current state. */
  state: ClaimState | NewerValue;
  /**
   * The buyer. There is none if the id was released before any claim won under it, or if the buyer is
   * erased.
   */
  user?: string | null;
}

/** How to confirm a claim. The default confirms all that it holds. */
export interface ClaimConfirmation {
  /** The units to confirm. The rest go back on sale, including lines that are not listed. */
  items?: ReadonlyArray<Line> | null;
  /**
   * Members to add to the claim's metadata, such as the payment's id. They replace members that
   * have the same key.
   */
  metadata?: object | null;
  /** If the hold has expired, try to take the units again. */
  reacquire?: boolean;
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
export type ClaimState = "held" | "confirmed" | "expired" | "released" | "refunded" | "waiting" | "entered";

/** A coupon code. */
export interface Code {
  /**
   * The id of the claim that has a taken code. If an earlier release assigned the code, this is
   * missing at first: ask again after a moment.
   */
  claim?: string | null;
  /** The code, as it was added. */
  code: string;
  /** The code's state. */
  state: CodeState | NewerValue;
}

/** Give exactly one of the three fields. */
export interface CodeRequest {
  /**
   * 1 to 1,000 codes of at most 64 bytes each. Spaces and hyphens are ignored, and so is letter
   * case unless the item has `exact_codes`.
   */
  codes?: ReadonlyArray<string> | null;
  /** How many unguessable codes to generate. */
  generate?: number | null;
  /** 1 to 1,000 codes to take off sale. Those that are taken stay with their claims. */
  withdraw?: ReadonlyArray<string> | null;
}

/** The state of a coupon code. */
export type CodeState = "free" | "taken" | "withdrawn";

/** The result of adding or withdrawing coupon codes. Repeating the request returns it again. */
export interface CodesAdded {
  /** The number of codes that were new. Each added one unit. */
  added: number;
  /** The new codes. */
  codes: Array<string>;
  /** The number of codes that the item already had, or that the request listed twice. */
  existing: number;
  /** The id that the caller gave the request. */
  id: string;
  /**
   * Those of the `existing` codes that differ from the item's code in letter case. An item with
   * `exact_codes` would have added them. The field is omitted if there are none.
   */
  merged?: Array<MergedCode>;
  /** The item's SKU. */
  sku: string;
  /** The codes to withdraw that a claim has, and keeps. The field is omitted if there are none. */
  taken?: Array<Code>;
  /** The codes to withdraw that the item does not have. The field is omitted if there are none. */
  unknown?: Array<string>;
  /** The codes to withdraw that are now off sale. The field is omitted if there are none. */
  withdrawn?: Array<string>;
}

/** A sale or a ledger that has been deleted. */
export interface Deletion {
  /** Its name, which cannot be used again. */
  name: string;
}

/** A number of units to add to one item or, if negative, to withdraw from its available units. */
export interface Delta {
  /** The number of units to add, or to withdraw if negative. It must not be 0. */
  delta: number;
  /** The item's SKU. */
  sku: string;
}

/** A draw among a sale's entries. */
export interface Draw {
  /** When it started. */
  created_at: string;
  /** The number of entries. It is null until the draw has read them. */
  entries?: number | null;
  /**
   * The SHA-256 of the entries' ids in order, each followed by a line feed, in hexadecimal. It is null
   * until the draw has read them.
   */
  entries_sha256?: string | null;
  /** When it ended. */
  finished_at?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** The text that decides the order of the entries. */
  seed: string;
  /** The draw's current state. */
  state: DrawState | NewerValue;
  /** How many entries have won in this draw so far. */
  winners: number;
}

/** Makes a sale give its units out by a draw, and not in the order of arrival. */
export interface DrawRule {
  /**
   * Names the public value that will be the seed, and that nobody knows until after the end. At
   * most 1,024 bytes.
   */
  source: string;
}

/** The state of a draw. */
export type DrawState = "running" | "done";

/** The removal of one person's data from a sale or a ledger. It does not say whose. */
export interface Erasure {
  /** In a ledger: the account's new name. It is omitted if there was no such account. */
  account?: string | null;
  /** How many claims or transfers the person had. */
  count: number;
  /** When it began. */
  created_at: string;
  /** When it finished. */
  finished_at?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** Whether it has finished. */
  state: ErasureState | NewerValue;
}

/** The state of an erasure. */
export type ErasureState = "running" | "done";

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
  /** The W3C `traceparent` of the request that caused the event. It is omitted if there was none. */
  traceparent?: string | null;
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
  /**
   * The units that the stock would allow a new claim to take. It is less than `available` if an
   * item that this one uses is short, or if units are kept for the waiting list.
   */
  claimable: number;
  /** Whether the item's codes differ by letter case. The field is omitted if they do not. */
  exact_codes?: boolean;
  /** Whether each unit is a coupon code. */
  has_codes: boolean;
  /** Units in held claims. */
  held: number;
  /**
   * Free codes that an adjustment has taken off sale, and that another can put back. They are not
   * part of `total`. The field is omitted if there are none.
   */
  held_back?: number;
  /** The limits on the units of this item. The field is omitted if there are none. */
  limits?: Array<Limit>;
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
  /** The items that each unit takes with it. The field is omitted if there are none. */
  uses?: Array<UsedItem>;
  /** Starts at 1 and rises with every change of the item, claims included. */
  version: number;
  /** How many claims are waiting for the item. The field is omitted if none are. */
  waiting?: number;
}

/** Changes to an item. An absent field stays as it is, and `null` clears one. */
export interface ItemEdit {
  /** Replaces all of the limits. A limit with a new `by` or `period` counts only later claims. */
  limits?: ReadonlyArray<Limit> | null;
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

/** One of a transfer's several payments. */
export interface Leg {
  /** The amount, in minor units. It is 0 if a reduction has given all of it up. */
  amount: bigint;
  /** The account that pays. */
  from: string;
  /** How much of the amount is refunded. */
  refunded: bigint;
  /** The account that is paid. */
  to: string;
}

/** An amount of one leg of a transfer. */
export interface LegAmount<Amount = bigint | number> {
  /** The amount, in minor units. */
  amount: Amount;
  /** The leg's index in the transfer, from 0. */
  leg: number;
}

/** The most units that may be claimed by one buyer, under one identity, or by everyone. */
export interface Limit {
  /** `user`, `all`, or the name of an identity such as `phone`, which each claim must then carry. */
  by: string;
  /** The most units. */
  max: number;
  /**
   * The period of the sale's calendar in which units are counted. The default is the sale's whole
   * life.
   */
  period?: Period | null;
}

/** Some units of one item. */
export interface Line {
  /**
   * A specific coupon code of the item. The quantity must then be 1. Spaces and hyphens are
   * ignored, and so is letter case unless the item has `exact_codes`.
   */
  code?: string | null;
  /**
   * If set, the claim wins only if the item is still at this version. It is allowed only in a
   * new claim.
   */
  expected_version?: number | null;
  /** The number of units. */
  quantity?: number;
  /** The item's SKU. */
  sku: string;
}

/** An account to open, with its id. */
export interface ListedAccount {
  /** No payment may take the balance above this amount. */
  ceiling?: bigint | number | null;
  /** No payment may take `available` below this amount. The default is 0, and `null` means no floor. */
  floor?: bigint | number | null;
  /** The account's name within the ledger. */
  id: string;
  /** The caller's own data. */
  metadata?: object | null;
}

/** A code that was not added, because it differs from another only in letter case. */
export interface MergedCode {
  /** The code in the request. */
  code: string;
  /** The code that the item has. */
  same_as: string;
}

/** What has moved money. */
export type MovementKind = "transfer" | "refund" | "correction";

/** An account to open. The default has a floor of 0, as a wallet does. */
export interface NewAccount {
  /**
   * No payment may take the balance above this amount, counting the holds that are payable to the
   * account.
   */
  ceiling?: bigint | number | null;
  /**
   * No payment may take `available` below this amount. `null` makes a funding account, which has
   * no floor and is where money enters the ledger.
   */
  floor?: bigint | number | null;
  /** The caller's own data. */
  metadata?: object | null;
}

export interface NewAccountErasure {
  /** The account to erase. */
  account: string;
}

export interface NewAccounts {
  /** 1 to 10,000 accounts. */
  accounts: ReadonlyArray<ListedAccount>;
}

export interface NewAdjustment {
  /** The instant from which it applies. The default is now. */
  at?: string | Date | null;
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
  /**
   * Up to 8 values by name, such as `phone`, for the limits that count by them. Values are compared
   * exactly.
   */
  identities?: Record<string, string> | null;
  /** From 1 to 1,000 lines. The quantities of lines with the same SKU are added up. */
  items: ReadonlyArray<Line>;
  /** The caller's own data. */
  metadata?: object | null;
  /** The buyer. Per-user limits apply to all claims that have the same string here. */
  user: string;
  /**
   * If the item is sold out, wait this many seconds for units to come back. The claim must have one
   * line, without a code.
   */
  wait_seconds?: number | null;
}

export interface NewDraw {
  /** The public value that the sale's `draw.source` names, in at most 1,024 bytes. */
  seed: string;
}

/** An item to put on sale. */
export interface NewItem {
  /** Whether the item's codes differ by letter case. This cannot be changed later. */
  exact_codes?: boolean;
  /** Up to 8 limits on the units of this item. */
  limits?: ReadonlyArray<Limit> | null;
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
  /**
   * Up to 16 other items that each unit of this one takes with it. They must not use items
   * themselves, or have codes. This cannot be changed later.
   */
  uses?: ReadonlyArray<UsedItem> | null;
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

/** One of several payments that are made together. */
export interface NewLeg {
  /** The amount, in minor units. */
  amount: bigint | number;
  /** The account that pays. */
  from: string;
  /** The account that is paid. */
  to: string;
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
  /** Gives the units out by a draw. The sale then needs `ends_at`. */
  draw?: DrawRule | null;
  /** The time from which claims are no longer accepted. By default the sale does not end. */
  ends_at?: string | Date | null;
  /**
   * How many seconds a claim is held, unless the claim gives its own duration. By default claims
   * are confirmed at once.
   */
  hold_seconds?: number | null;
  /** Up to 1,000 items. More can be added later. */
  items: ReadonlyArray<NewItem>;
  /** Up to 8 limits on the units of all items together. */
  limits?: ReadonlyArray<Limit> | null;
  /** The most units that one buyer may have, over all items. */
  per_user?: number | null;
  /** The time from which claims are accepted. By default the sale is open at once. */
  starts_at?: string | Date | null;
  /**
   * The IANA time zone, such as `Asia/Shanghai`, whose calendar the limits follow. The default is
   * `UTC`.
   */
  timezone?: string | null;
}

export interface NewTake {
  /** Take them only at this version of the document. The stock needs a `version_field`. */
  expected_version?: number | null;
  /** The number of units. The default is 1. */
  quantity?: number | null;
  /** Further fields of the record, in up to 16 KiB of plain or Extended JSON. */
  record?: object | null;
}

/**
 * A payment from one account to another, or several that are made together. Give either `from`, `to`
 * and `amount`, or `legs`.
 */
export interface NewTransfer {
  /** The amount, in minor units. */
  amount?: bigint | number;
  /** Makes it a chargeback, which ignores floors and freezes. Over HTTP it needs the scope `admin`. */
  force?: boolean;
  /** The account that pays. */
  from?: string;
  /**
   * If set, the transfer succeeds only if the account `from`, or that of the first leg, is still at
   * this version.
   */
  from_version?: number | null;
  /** How many seconds to hold the amount in `from`. By default the amount moves at once. */
  hold_seconds?: number | null;
  /**
   * Up to 100 payments. They are judged in order, so one can spend what an earlier one has paid in.
   * Either all of them are made, or none is.
   */
  legs?: ReadonlyArray<NewLeg> | null;
  /** The caller's own data. */
  metadata?: object | null;
  /** The account that is paid. */
  to?: string;
}

/** A refund of a transfer. The default refunds all that is left. */
export interface NewTransferRefund {
  /** The amount to refund, for a transfer of one leg. */
  amount?: bigint | number | null;
  /** Makes it a chargeback, which ignores floors and freezes. Over HTTP it needs the scope `admin`. */
  force?: boolean;
  /** The amount to refund of each leg. It is 0 for a leg that is not listed. */
  legs?: ReadonlyArray<LegAmount> | null;
}

export interface NewUserErasure {
  /** The user to erase. */
  user: string;
}

/** A period of the calendar in the sale's time zone. */
export type Period = "hour" | "day" | "week" | "month";

/** An error. Clients must tolerate new codes and fields. */
export interface Problem<Amount = number> {
  /** With `insufficient_funds`, `account_frozen`, `account_closed` and `ceiling_exceeded`. */
  account?: string | null;
  /** With `sold_out` and `insufficient_funds`. */
  available?: Amount | null;
  /** With `ceiling_exceeded`: the balance that the account would have. */
  balance?: Amount | null;
  /** With `limit_reached`: `user`, `all`, or the name of an identity. */
  by?: string | null;
  /** With `ceiling_exceeded`. */
  ceiling?: Amount | null;
  /** With `limit_reached`: the buyer's claim ids, if the limit is by user. */
  claims?: Array<string> | null;
  /** A stable name for the cause, such as `sold_out`. */
  code: string;
  /** A human-readable description of the cause. */
  detail: string;
  /** With `ended` and `not_ended`. */
  ends_at?: string | null;
  /** With `version_mismatch`: the version that the request gave. */
  expected?: number | null;
  /** With `hold_expired`. */
  expired_at?: string | null;
  /** With `invalid_request` and `too_large`: the field that caused the error. */
  field?: string | null;
  /** With `insufficient_funds`. */
  floor?: Amount | null;
  /** With `sold_out` and `exceeds_held`. */
  held?: Amount | null;
  /** With those codes and `id_reused`: the name or id. */
  id?: string;
  /** With `limit_reached`. */
  limit?: number | null;
  /** With `events_gone`: the cursor from which the remaining events can be read. */
  next?: string | null;
  /** With `exceeds_refundable`. */
  refundable?: Amount | null;
  /** With `sold_out`, `limit_reached`, `exceeds_held`, `exceeds_refundable` and `insufficient_funds`. */
  requested?: Amount | null;
  /** With `limit_reached`: when the limit's next period begins, if it has periods. */
  resets_at?: string | null;
  /** With `seed_mismatch`: the first draw's seed. */
  seed?: string | null;
  /** The item that the refusal is about, if it is about one. */
  sku?: string | null;
  /** With `not_started`. */
  starts_at?: string | null;
  /** With `wrong_state`: the state that is in the way, such as `confirmed`, `not_empty` or `erasing`. */
  state?: string | null;
  /** The HTTP status. */
  status: number;
  /** The status in words. */
  title: string;
  /** With `limit_reached`: the units that count towards the limit already. */
  used?: number | null;
  /** With `version_mismatch`: the current version. */
  version?: number | null;
  /** With `not_found`, `already_exists`, `deleted` and `version_mismatch`: what it is about, such as `sale`. */
  what?: string | null;
}

export interface Reduction {
  /** The units that the hold keeps. The rest go back on sale, including lines that are not listed. */
  items: ReadonlyArray<Line>;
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
  /** It is present if the units are given out by a draw. */
  draw?: DrawRule | null;
  /** The time from which claims are no longer accepted. */
  ends_at?: string | null;
  /** How many seconds a claim is held, unless the claim gives its own duration. */
  hold_seconds?: number | null;
  /** The limits on the units of all items together. The field is omitted if there are none. */
  limits?: Array<Limit>;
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
  /** The IANA time zone whose calendar the limits follow. */
  timezone: string;
  /** Starts at 1 and rises with every edit of the settings. Claims do not change it. */
  version: number;
}

/** Changes to a sale's settings. An absent field stays as it is, and `null` clears one. */
export interface SaleEdit {
  /** The time from which claims are no longer accepted. */
  ends_at?: string | Date | null;
  /** How many seconds new claims are held. */
  hold_seconds?: number | null;
  /** Replaces all of the limits. A limit with a new `by` or `period` counts only later claims. */
  limits?: ReadonlyArray<Limit> | null;
  /** The most units that one buyer may have, over all items. */
  per_user?: number | null;
  /** The time from which claims are accepted. */
  starts_at?: string | Date | null;
  /** Pauses, resumes or closes the sale. This stops new claims only. */
  state?: SaleState;
  /** The IANA time zone whose calendar the limits follow. */
  timezone?: string | null;
}

/** Whether a sale or an item accepts new claims. Any state can be changed to any other. */
export type SaleState = "open" | "paused" | "closed";

/** The sums over all items of a sale. */
export interface SaleTotals {
  /** The sum of their `available`. */
  available: number;
  /** The sum of their `held`. */
  held: number;
  /** The number of items. */
  items: number;
  /** The sum of their `sold`. */
  sold: number;
  /** The sum of their `total`. */
  total: number;
}

/**
 * One page of an account's movements in a range of time. `opening_balance` plus the amounts on all
 * pages is `closing_balance`.
 */
export interface Statement {
  /** The balance after the range. It is the same on every page. */
  closing_balance: bigint;
  /** This page's rows. */
  data: Array<StatementRow>;
  /**
   * The cursor to pass as `after` to get the next page. Later pages leave out the movements that
   * were made after the first page was read.
   */
  next: string | null;
  /** The balance before the range. It is the same on every page. */
  opening_balance: bigint;
}

/** One change of an account's balance. */
export interface StatementRow {
  /** What the account received or, if negative, paid. */
  amount: bigint;
  /** When the money moved. For a hold, that is when it was confirmed. */
  at: string;
  /** The balance after it. */
  balance: bigint;
  /** The other account. A correction has none. */
  counterparty?: string | null;
  /** Whether it is a chargeback. The field is omitted if it is not. */
  force?: boolean;
  /** What moved the money. */
  kind: MovementKind | NewerValue;
  /** The refund's id. Only a refund has it. */
  refund?: string | null;
  /** The transfer's id. A correction has none. */
  transfer?: string | null;
}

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
  /** The amount of all legs together, in minor units. After a reduction, it is what was kept. */
  amount: bigint;
  /** When it was confirmed. It is missing for a hold that an earlier release confirmed. */
  confirmed_at?: string | null;
  /** When it was decided. */
  created_at: string;
  /** Whether one of its accounts is erased, and with it the metadata. The field is omitted if none is. */
  erased?: boolean;
  /** When the hold expires or expired. It is present only while the transfer is held or expired. */
  expires_at?: string | null;
  /** Whether it is a chargeback. The field is omitted if it is not. */
  force?: boolean;
  /**
   * The account that pays. There is none if the legs have different ones, or if the id was released
   * before any transfer used it.
   */
  from?: string | null;
  /** The id that the caller gave it. */
  id: string;
  /** The legs. The field is omitted if there is only one. */
  legs?: Array<Leg>;
  /** The caller's own data. */
  metadata?: JsonObject | null;
  /** How much of the amount is refunded. */
  refunded: bigint;
  /** The transfer's current state. */
  state: TransferState | NewerValue;
  /** The account that is paid. There is none in the same cases. */
  to?: string | null;
}

/** How to confirm a transfer. The default confirms all that it holds. */
export interface TransferConfirmation {
  /** The amount to pay, for a transfer of one leg. The rest is free again. */
  amount?: bigint | number | null;
  /** The amount to pay of each leg. It is 0 for a leg that is not listed. */
  legs?: ReadonlyArray<LegAmount> | null;
  /** If the hold has expired, pay it anyway if the accounts allow. */
  reacquire?: boolean;
}

/** What a held transfer keeps. Give one of the two fields. */
export interface TransferReduction {
  /** The amount to keep, for a transfer of one leg. The rest is free again. */
  amount?: bigint | number | null;
  /** The amount to keep of each leg. It is 0 for a leg that is not listed. */
  legs?: ReadonlyArray<LegAmount> | null;
}

/** A refund of a transfer. */
export interface TransferRefund {
  /** The amount that this refund moved back, in minor units. */
  amount: bigint;
  /** When it was made. */
  created_at: string;
  /** Whether it is a chargeback. The field is omitted if it is not. */
  force?: boolean;
  /** The id that the caller gave it. */
  id: string;
  /** What it moved back of each leg. The field is omitted if the transfer has only one. */
  legs?: Array<LegAmount<bigint>>;
  /** The transfer's current state, which is `refunded` once the whole amount has been refunded. */
  state: TransferState | NewerValue;
  /** The transfer's id. */
  transfer: string;
}

/** The state of a transfer. */
export type TransferState = "held" | "confirmed" | "expired" | "released" | "refunded" | "refused";

/** Units of another item that each unit of an item takes with it. */
export interface UsedItem {
  /** The number of its units. */
  quantity?: number;
  /** The other item's SKU. */
  sku: string;
}
