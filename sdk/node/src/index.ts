export type { ActivitySecond, AuditReport, Book, ConfirmOptions } from "./book.js";
export type { CallOptions } from "./call.js";
export { Rushlane, type RushlaneOptions } from "./client.js";
export type { StockResource, StreamResource, StreamResults } from "./collections.js";
export {
  AuthError,
  ConflictError,
  InvalidRequestError,
  NotFoundError,
  OutcomeUnknownError,
  RushlaneError,
  ServerError,
  UnavailableError,
  WebhookSignatureError,
  type ErrorKind,
} from "./errors.js";
export type { EventOptions, LedgerEvent, SaleEvent } from "./events.js";
export { ExactNumber, parseJson, stringifyJson, type JsonObject, type JsonValue } from "./json.js";
export type { LedgerResource, TransferConfirmOptions, TransferResult } from "./ledger.js";
export type { List, ListOptions, Page } from "./list.js";
export type * from "./models.js";
export type { Deferred, Failed, Refused, Result, Unknown, Won } from "./results.js";
export type { ClaimConfirmOptions, ClaimResult, ItemListOptions, ReadOptions, SaleResource } from "./sale.js";
export type { StatementOptions } from "./statements.js";
export type { TraceSource } from "./trace.js";
export { verifyWebhook, type WebhookEvent, type WebhookHeaders } from "./webhooks.js";
