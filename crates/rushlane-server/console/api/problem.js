// A request that did not succeed.

export class Problem extends Error {
  /**
   * @param {number} status Zero if no answer came.
   * @param {{code: string, detail?: string} & Record<string, any>} fields
   */
  constructor(status, fields) {
    super(fields.detail ?? fields.code);
    this.status = status;
    this.code = fields.code;
    this.fields = fields;
  }

  /** Whether a write may have taken effect nevertheless. */
  get isOutcomeUnknown() {
    return this.status === 0 || (this.status >= 500 && this.status !== 503);
  }

  /** Whether the same request could succeed a moment later. */
  get isTemporary() {
    return this.code !== "book_damaged" && (this.isOutcomeUnknown || [408, 429, 503].includes(this.status));
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 * @returns {boolean}
 */
export function hasCode(error, code) {
  return error instanceof Problem && error.code === code;
}

/** @param {unknown} error */
export function isUnanswered(error) {
  return error instanceof Problem && error.isOutcomeUnknown;
}

/**
 * For `catch`, where a missing record is an answer like any other.
 * @param {unknown} error
 * @returns {undefined}
 */
export function unlessMissing(error) {
  if (!hasCode(error, "not_found")) {
    throw error;
  }
}
