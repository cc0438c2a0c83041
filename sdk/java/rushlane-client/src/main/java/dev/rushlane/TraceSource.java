package dev.rushlane;

/**
 * Tells the client which trace a call belongs to. Calls share requests that other threads send, so a
 * header that an HTTP agent adds cannot do that.
 */
@FunctionalInterface
public interface TraceSource {
    /**
     * Returns the current W3C {@code traceparent}, or null. It runs on the caller's thread as each call is
     * made. If it throws or the value is malformed, the call has no trace.
     */
    String traceparent();
}
