package dev.rushlane.spring;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;

/** The programs that tests need. */
final class Programs {
    private Programs() {}

    static void requireRushlane() throws IOException, InterruptedException {
        run(System.getenv().getOrDefault("RUSHLANE_BINARY", "rushlane"), "--version");
    }

    /** Skips the test if the program is missing, except in CI. */
    static void run(String... command) throws IOException, InterruptedException {
        Process process;
        try {
            process = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(Redirect.DISCARD).start();
        } catch (IOException e) {
            assumeTrue(System.getenv("CI") != null, e.getMessage());
            throw e;
        }
        if (process.waitFor() != 0) {
            throw new IOException(String.join(" ", command) + " failed");
        }
    }
}
