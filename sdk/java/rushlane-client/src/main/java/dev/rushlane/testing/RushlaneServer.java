package dev.rushlane.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rushlane.internal.Json;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** A real {@code rushlane serve} on a free port and a temporary store, for your tests. */
public final class RushlaneServer implements AutoCloseable {
    private static final int START_SECONDS = 30;
    private static final int STOP_SECONDS = 5;

    private final Process process;
    private final Path folder;
    private final Thread exitHook = new Thread(this::stop);
    private final CompletableFuture<String> url = new CompletableFuture<>();
    private final StringBuffer startLog = new StringBuffer();

    private RushlaneServer(Process process, Path folder) {
        this.process = process;
        this.folder = folder;
    }

    /**
     * Starts the binary that RUSHLANE_BINARY names, or else {@code rushlane} on the PATH, and waits until
     * it listens. Other RUSHLANE_ variables are ignored, so that a test cannot reach a real store.
     *
     * @param arguments further arguments for {@code serve}, such as {@code "--config", path}
     * @throws IllegalStateException if it does not start, with the server's log in the message
     */
    public static RushlaneServer start(String... arguments) {
        RushlaneServer server = launch(Arrays.asList(arguments));
        Runtime.getRuntime().addShutdownHook(server.exitHook);
        Thread reader = new Thread(server::readLog, "rushlane-server-log");
        reader.setDaemon(true);
        reader.start();
        try {
            server.url.get(START_SECONDS, SECONDS);
            return server;
        } catch (ExecutionException | TimeoutException | InterruptedException e) {
            server.close();
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new IllegalStateException("rushlane serve did not start:\n" + server.startLog, e);
        }
    }

    /** The base URL for a client. */
    public String getUrl() {
        return url.join();
    }

    /** Stops the server and deletes its store. */
    @Override
    public void close() {
        stop();
        try {
            Runtime.getRuntime().removeShutdownHook(exitHook);
        } catch (IllegalStateException e) {
            // The JVM is already exiting.
        }
    }

    private static RushlaneServer launch(List<String> arguments) {
        String named = System.getenv("RUSHLANE_BINARY");
        String binary = named == null || named.isEmpty() ? "rushlane" : named;
        Path folder;
        try {
            folder = Files.createTempDirectory("rushlane-");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        List<String> command = new ArrayList<>(Arrays.asList(binary, "serve", "--listen", "127.0.0.1:0"));
        command.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.startsWith("RUSHLANE_"));
        // As a variable, it gives way to a --store among the arguments.
        builder.environment().put("RUSHLANE_STORE", folder.resolve("rushlane.db").toString());
        try {
            return new RushlaneServer(builder.start(), folder);
        } catch (IOException e) {
            delete(folder);
            throw new IllegalStateException(
                    "Cannot run " + binary + ". Put rushlane on the PATH, or set RUSHLANE_BINARY.", e);
        }
    }

    /** Reads to the end, because the server would block on a full pipe. */
    private void readLog() {
        try (BufferedReader log = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
            for (String line; (line = log.readLine()) != null; ) {
                if (!url.isDone()) {
                    startLog.append(line).append('\n');
                    findUrl(line);
                }
            }
        } catch (IOException e) {
            // Stopping the server closes the pipe.
        }
        url.completeExceptionally(new IOException("The server exited"));
    }

    private void findUrl(String line) {
        try {
            Map<String, Object> entry = Json.parse(line.getBytes(UTF_8));
            if ("listening".equals(entry.get("message"))) {
                url.complete((String) entry.get("url"));
            }
        } catch (IllegalArgumentException e) {
            // Errors at start-up are plain text.
        }
    }

    private synchronized void stop() {
        process.destroy();
        try {
            if (!process.waitFor(STOP_SECONDS, SECONDS)) {
                process.destroyForcibly().waitFor();
            }
        } catch (InterruptedException e) {
            process.destroyForcibly();
            Thread.currentThread().interrupt();
        }
        delete(folder);
    }

    private static void delete(Path folder) {
        if (Files.exists(folder)) {
            try (Stream<Path> paths = Files.walk(folder)) {
                paths.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
