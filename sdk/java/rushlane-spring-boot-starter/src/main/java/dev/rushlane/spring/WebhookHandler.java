package dev.rushlane.spring;

import dev.rushlane.WebhookSignatureException;
import dev.rushlane.Webhooks;
import dev.rushlane.model.Event;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.http.HttpStatus;
import org.springframework.web.servlet.function.HandlerFunction;
import org.springframework.web.servlet.function.ServerRequest;
import org.springframework.web.servlet.function.ServerResponse;

/**
 * Checks a webhook's signature, and passes its events to the listeners. It lets no exception escape,
 * because an application's exception handler might answer 200, and the relay would then not retry.
 */
final class WebhookHandler implements HandlerFunction<ServerResponse> {
    private static final Log LOG = LogFactory.getLog(WebhookHandler.class);

    private final List<String> secrets;
    private final int maxBodyBytes;
    private final ListenerRegistry listeners;

    WebhookHandler(RushlaneProperties.Webhook settings, ListenerRegistry listeners) {
        this.secrets = settings.secrets();
        this.maxBodyBytes = Math.toIntExact(settings.maxBodySize().toBytes());
        this.listeners = listeners;
        try {
            Webhooks.verify(secrets, Map.of(), new byte[0]);
        } catch (WebhookSignatureException expected) {
            // A malformed secret throws another exception, which stops the application from starting.
        }
    }

    @Override
    public ServerResponse handle(ServerRequest request) {
        return ServerResponse.status(receive(request)).build();
    }

    private HttpStatus receive(ServerRequest request) {
        List<Event> events;
        try {
            // The sender is not known until the whole body has been read, so its size needs a limit.
            byte[] body = request.servletRequest().getInputStream().readNBytes(maxBodyBytes + 1);
            if (body.length > maxBodyBytes) {
                return HttpStatus.PAYLOAD_TOO_LARGE;
            }
            events = Webhooks.verify(secrets, request.headers().asHttpHeaders(), body);
        } catch (WebhookSignatureException e) {
            LOG.debug("Refused a webhook", e);
            return HttpStatus.UNAUTHORIZED;
        } catch (IOException | RuntimeException e) {
            LOG.debug("Could not read a webhook", e);
            return HttpStatus.BAD_REQUEST;
        }
        if (listeners.isEmpty()) {
            // The relay keeps the events until a version with listeners is deployed.
            return HttpStatus.SERVICE_UNAVAILABLE;
        }
        for (Event event : events) {
            try {
                listeners.deliver(event);
            } catch (RuntimeException | Error e) {
                LOG.error("A listener failed on event " + event.getId() + " of " + event.getBook(), e);
                return HttpStatus.INTERNAL_SERVER_ERROR;
            }
        }
        return HttpStatus.NO_CONTENT;
    }
}
