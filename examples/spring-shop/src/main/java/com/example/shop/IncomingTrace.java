package com.example.shop;

import dev.rushlane.TraceSource;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/**
 * Passes the trace of the request that is being served on to Rushlane, which puts it in the order's events.
 * Delete this if you use Micrometer Tracing or OpenTelemetry, because the starter then finds the trace itself.
 */
@Component
class IncomingTrace implements TraceSource {
    @Override
    public String traceparent() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                ? current.getRequest().getHeader("traceparent")
                : null;
    }
}
