package dev.rushlane;

import java.io.IOException;
import java.io.InputStream;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Checks a client's settings. Its messages never quote a URL or a key, as either may hold a secret. */
final class Settings {
    private Settings() {}

    static URL baseUrl(String text) {
        try {
            URL url = URI.create(URI.create(text).toASCIIString()).toURL();
            if (url.getProtocol().matches("https?") && !url.getHost().isEmpty() && url.getPort() <= 65_535
                    && url.getUserInfo() == null && url.getQuery() == null && url.getRef() == null) {
                return url;
            }
        } catch (IllegalArgumentException | MalformedURLException e) {
            // Its message quotes the URL.
        }
        throw new IllegalArgumentException("A base URL must have the form http[s]://host[:port][/prefix]");
    }

    static String apiKey(String secret) {
        // A secret that was read from a file often ends with a newline.
        String key = secret == null ? "" : secret.trim();
        if (!key.matches("[ -~]*")) {
            throw new IllegalArgumentException("An API key must be printable ASCII");
        }
        return key.isEmpty() ? null : key;
    }

    static SSLContext trusting(Path pem) {
        try (InputStream in = Files.newInputStream(pem)) {
            KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
            store.load(null, null);
            for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
                store.setCertificateEntry("ca-" + store.size(), certificate);
            }
            if (store.size() == 0) {
                throw new IllegalArgumentException(pem + " holds no certificate");
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalArgumentException("Cannot read certificates from " + pem, e);
        }
    }
}
