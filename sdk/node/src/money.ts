// Money is always a bigint. The parser has kept every digit, so these conversions are exact.

import { invalid } from "./errors.js";
import type { Account, Problem, Transfer, TransferRefund } from "./models.js";

function withBigints<T>(...fields: (keyof T & string)[]): (body: unknown) => T {
  return (body) => {
    const record = body as Record<string, unknown>;
    for (const field of fields) {
      if (Number.isInteger(record[field])) record[field] = BigInt(record[field] as number);
    }
    return record as T;
  };
}

export const toAccount = withBigints<Account>("balance", "held", "available", "floor");
export const toTransfer = withBigints<Transfer>("amount", "refunded");
export const toTransferRefund = withBigints<TransferRefund>("amount");
export const toLedgerProblem = withBigints<Problem<bigint>>("requested", "available", "floor", "refundable");
export const toLedgerTotals = withBigints<{ balance: bigint; held: bigint }>("balance", "held");

/** Refuses a fraction, and a `number` that may already have lost digits. */
export function checkMoney(field: string, value: unknown): void {
  if (typeof value !== "bigint" && !Number.isSafeInteger(value)) {
    throw invalid(`${field} must be a bigint or a safe integer, in minor units`);
  }
}
