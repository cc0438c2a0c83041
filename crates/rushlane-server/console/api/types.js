// The response fields that the console reads. docs/openapi.json describes them.

/**
 * @template T
 * @typedef {{data: T[], next: string | null}} Page
 */
/** @typedef {"sales" | "ledgers"} Family */
/** @typedef {{family: Family, name: string}} Book */
/** @typedef {{name: string | null, scopes: string[], books?: string[]}} Key */
/** @typedef {Record<string, unknown>} Metadata */
/** @typedef {{by: string, max: number, period?: string | null}} Limit */
/** @typedef {{sku: string, quantity: number, refunded?: number, codes?: string[]}} Line */
/** @typedef {{sku: string, delta: number}} Delta */
/** @typedef {{total: number, available: number, held: number, sold: number}} Stock */
/** @typedef {Stock & {items: number}} Totals */
/** @typedef {{code: string, state: string, claim?: string | null}} Code */
/** @typedef {{won: number, refused: number, failed: number, p50_ms: number, p99_ms: number}} Second */
/** @typedef {{id: string, type: string, at: string, data: any}} BookEvent */
/** @typedef {{name: string, currency?: string | null, scale?: number | null, created_at: string}} Ledger */
/** @typedef {{from: string, to: string, amount: number, refunded: number}} Leg */
/** @typedef {{id: string, items: Line[], restock: boolean, created_at: string}} Refund */
/** @typedef {{id: string, amount: number, force?: boolean, created_at: string}} TransferRefund */
/** @typedef {{id: string, state: string, items: Delta[], applied?: Delta[], at?: string, created_at: string}} Adjustment */
/** @typedef {{id: string, state: string, count: number, account?: string, created_at: string, finished_at?: string}} Erasure */
/**
 * @typedef {{name: string, state: string, version: number, now: string, created_at: string, timezone: string,
 *   starts_at: string | null, ends_at: string | null, per_user: number | null, hold_seconds: number | null,
 *   limits?: Limit[], draw?: {source: string}}} Sale
 */
/**
 * @typedef {Stock & {sku: string, state: string, claimable: number, has_codes: boolean, exact_codes?: boolean,
 *   per_user?: number | null, low_stock?: number | null, limits?: Limit[], uses?: Line[], waiting?: number,
 *   held_back?: number, metadata?: Metadata}} Item
 */
/**
 * What claims and transfers have in common.
 * @typedef {{id: string, state: string, created_at: string, confirmed_at?: string, expires_at?: string,
 *   erased?: boolean, metadata?: Metadata}} Hold
 */
/**
 * @typedef {Hold & {user: string | null, items: Line[], identities?: Record<string, string>, ahead?: number,
 *   draw?: string}} Claim
 */
/**
 * @typedef {Hold & {from: string | null, to: string | null, amount: number, refunded: number, legs?: Leg[],
 *   force?: boolean}} Transfer
 */
/**
 * @typedef {{id: string, state: string, seed: string, entries: number | null, entries_sha256: string | null,
 *   winners: number, created_at: string}} Draw
 */
/**
 * @typedef {{id: string, state: string, balance: number, held: number, available: number, floor: number | null,
 *   ceiling?: number, created_at: string, metadata?: Metadata}} Account
 */
/**
 * @typedef {{at: string, kind: string, amount: number, balance: number, transfer?: string, refund?: string,
 *   counterparty?: string, force?: boolean}} Movement
 */
/** @typedef {Page<Movement> & {opening_balance: number, closing_balance: number}} Statement */

export {};
