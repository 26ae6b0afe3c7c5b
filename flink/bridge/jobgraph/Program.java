package jobgraph;

import java.io.IOException;
import java.io.InputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.IOUtils;

/** The user's program, running for one task. It is killed when its standard input closes. */
final class Program {
    private static final int LAST_WORDS_LENGTH = 2000;
    private static final long EXIT_SECONDS = 10;

    private final Process process;
    private final Thread errorReader = new Thread(this::readErrors, "jobgraph stderr");
    private volatile String lastWords = "";
    private Connection connection;

    private Program(Process process) {
        this.process = process;
        errorReader.setDaemon(true);
        errorReader.start();
    }

    /** Returns once the program has reached its job. */
    static Program start(Environment environment, Duration patience)
            throws IOException, InterruptedException, ExecutionException {
        // Only its owner can enter a temporary folder.
        Path folder = Files.createTempDirectory("jobgraph");
        Path socket = folder.resolve("socket");
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            server.bind(UnixDomainSocketAddress.of(socket));
            ProcessBuilder builder =
                    new ProcessBuilder(
                            "/bin/sh",
                            artifact(environment, "launcher"),
                            artifact(environment, "program"));
            builder.environment().put("JOBGRAPH_FLINK_SOCKET", socket.toString());
            builder.environment().put("JOBGRAPH_FLINK_MANIFEST", artifact(environment, "manifest"));
            Program program =
                    new Program(builder.redirectOutput(ProcessBuilder.Redirect.INHERIT).start());
            try {
                program.connection = new Connection(program.accept(server, patience));
            } finally {
                if (program.connection == null) {
                    program.kill();
                }
            }
            return program;
        } finally {
            Files.deleteIfExists(socket);
            Files.delete(folder);
        }
    }

    Connection connection() {
        return connection;
    }

    /** Says how the program ended, for when it did so without a word to the task. */
    IOException unexpectedEnd(String when) throws InterruptedException {
        String how = "closed its connection";
        if (process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS)) {
            int status = process.exitValue();
            how = status > 128 ? "died of signal " + (status - 128) : "exited with " + status;
            errorReader.join(TimeUnit.SECONDS.toMillis(1));
        }
        String words = lastWords.isBlank() ? "" : "; it last wrote:\n" + lastWords.strip();
        return new IOException("the program " + how + " " + when + words);
    }

    void awaitExit() throws InterruptedException {
        process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS);
    }

    void kill() {
        IOUtils.closeQuietly(process.getOutputStream());
        if (connection != null) {
            IOUtils.closeQuietly(connection::close);
        }
        // Unlike waitFor, this is not cut short by the interrupts of a cancellation.
        process.onExit().completeOnTimeout(process, EXIT_SECONDS, TimeUnit.SECONDS).join();
    }

    private static String artifact(Environment environment, String name)
            throws InterruptedException, ExecutionException {
        return environment.getDistributedCacheEntries().get(name).get().getPath();
    }

    private SocketChannel accept(ServerSocketChannel server, Duration patience)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        try (Selector selector = Selector.open()) {
            server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
            while (System.nanoTime() - start < patience.toNanos()) {
                boolean wasAlive = process.isAlive();
                SocketChannel socket = server.accept();
                if (socket != null) {
                    return socket;
                }
                if (!wasAlive) {
                    throw unexpectedEnd(
                            "before it reached the job; it must get there with the same arguments,"
                                    + " no standard input and the TaskManager's environment");
                }
                selector.select(100);
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
            }
        }
        throw new SuppressRestartsException(
                new IOException(
                        "the program did not reach the job within "
                                + patience.toSeconds()
                                + " s; do less before `run`, or raise `Flink::start_timeout`"));
    }

    private void readErrors() {
        byte[] bytes = new byte[4096];
        try (InputStream errors = process.getErrorStream()) {
            for (int count = errors.read(bytes); count >= 0; count = errors.read(bytes)) {
                System.err.write(bytes, 0, count);
                String words = lastWords + new String(bytes, 0, count, StandardCharsets.UTF_8);
                lastWords = words.substring(Math.max(0, words.length() - LAST_WORDS_LENGTH));
            }
        } catch (IOException closed) {
            System.err.flush();
        }
    }
}
