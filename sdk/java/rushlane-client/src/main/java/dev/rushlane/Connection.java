package dev.rushlane;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.impl.io.HttpRequestExecutor;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.http.protocol.HttpCoreContext;

/**
 * One HTTP/1.1 connection. Connecting and sending are separate steps, so that the transport knows whether
 * a request may have been sent. It blocks, and another thread ends a wait by closing it.
 */
final class Connection {
    private static final HttpRequestExecutor EXECUTOR = new HttpRequestExecutor();
    private static final int CONNECT_MILLIS = 5_000;

    private final URL url;
    private final String apiKey;
    private final SSLSocketFactory tls;
    private SocketChannel channel;
    private DefaultBHttpClientConnection http;
    private boolean isClosed;
    long idleSinceNanos;

    Connection(URL url, String apiKey, SSLSocketFactory tls) {
        this.url = url;
        this.apiKey = apiKey;
        this.tls = tls;
    }

    /** Connects, unless the connection is still open from an earlier request. */
    void connect() throws IOException {
        if (http != null && isIdleAndOpen()) {
            return;
        }
        String host = url.getHost().replaceAll("[\\[\\]]", "");
        int port = url.getPort() < 0 ? url.getDefaultPort() : url.getPort();
        Socket socket = connectToAny(InetAddress.getAllByName(host), port);
        socket.setTcpNoDelay(true);
        if (url.getProtocol().equals("https")) {
            SSLSocketFactory factory = tls != null ? tls : (SSLSocketFactory) SSLSocketFactory.getDefault();
            SSLSocket secure = (SSLSocket) factory.createSocket(socket, host, port, true);
            SSLParameters parameters = secure.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            secure.setSSLParameters(parameters);
            secure.startHandshake();
            socket = secure;
        }
        http = new DefaultBHttpClientConnection(Http1Config.DEFAULT);
        http.bind(socket);
    }

    Response send(Request request, String traceparent) throws IOException, HttpException {
        String target = url.getPath() + request.path + request.query;
        ClassicHttpRequest message = new BasicClassicHttpRequest(request.method, null, null, target);
        message.addHeader("Host", url.getAuthority());
        message.addHeader("User-Agent", "rushlane-java");
        if (apiKey != null) {
            message.addHeader("Authorization", "Bearer " + apiKey);
        }
        if (traceparent != null) {
            message.addHeader("traceparent", traceparent);
        }
        if (request.body != null) {
            message.addHeader("Content-Type", "application/json");
            message.setEntity(new ByteArrayEntity(request.body, ContentType.APPLICATION_JSON));
        }
        if (!request.method.equals("GET")) {
            message.addHeader("Content-Length", request.body == null ? 0 : request.body.length);
        }
        HttpContext context = HttpCoreContext.create();
        ClassicHttpResponse response = EXECUTOR.execute(message, http, context);
        byte[] body = response.getEntity() == null ? new byte[0] : EntityUtils.toByteArray(response.getEntity());
        if (!EXECUTOR.keepAlive(message, response, http, context)) {
            close();
        }
        Header retryAfter = response.getFirstHeader("Retry-After");
        return new Response(response.getCode(), retryAfter == null ? null : retryAfter.getValue(), body);
    }

    synchronized boolean isClosed() {
        return isClosed;
    }

    /** Never blocks, because it closes the channel beneath any TLS. */
    synchronized void close() {
        isClosed = true;
        closeChannel();
    }

    /** A request sent after the server has closed its end would be in doubt for no reason. */
    private boolean isIdleAndOpen() {
        try {
            channel.configureBlocking(false);
            int bytes = channel.read(ByteBuffer.allocate(1));
            channel.configureBlocking(true);
            return bytes == 0;
        } catch (IOException e) {
            return false;
        }
    }

    private Socket connectToAny(InetAddress[] addresses, int port) throws IOException {
        for (int i = 0; ; i++) {
            Socket socket = replaceChannel().socket();
            try {
                socket.connect(new InetSocketAddress(addresses[i], port), CONNECT_MILLIS / addresses.length);
                return socket;
            } catch (IOException e) {
                if (i == addresses.length - 1) {
                    throw e;
                }
            }
        }
    }

    private synchronized SocketChannel replaceChannel() throws IOException {
        if (isClosed) {
            throw new ClosedChannelException();
        }
        closeChannel();
        channel = SocketChannel.open();
        return channel;
    }

    private void closeChannel() {
        try {
            if (channel != null) {
                channel.close();
            }
        } catch (IOException e) {
            // The channel counts as closed anyway.
        }
    }

    static final class Response {
        final int status;
        final String retryAfter;
        final byte[] body;

        Response(int status, String retryAfter, byte[] body) {
            this.status = status;
            this.retryAfter = retryAfter;
            this.body = body;
        }
    }
}
