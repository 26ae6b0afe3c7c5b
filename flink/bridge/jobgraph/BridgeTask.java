package jobgraph;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.runtime.checkpoint.CheckpointMetaData;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.jobgraph.tasks.AbstractInvokable;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.function.RunnableWithException;

/** What Flink runs for each subtask: it starts the user's program, and moves its batches. */
public final class BridgeTask extends AbstractInvokable {
    static final ConfigOption<Integer> VERTEX =
            ConfigOptions.key("vertex").intType().noDefaultValue();
    static final ConfigOption<Duration> START_TIMEOUT =
            ConfigOptions.key("start-timeout").durationType().noDefaultValue();

    /** How many subtasks the job has. Set only if it takes checkpoints. */
    static final ConfigOption<Integer> CHECKPOINTED_SUBTASKS =
            ConfigOptions.key("checkpointed-subtasks").intType().noDefaultValue();

    private final ExecutorService pumps =
            Executors.newFixedThreadPool(2, new ExecutorThreadFactory("jobgraph-pump"));

    /** Sends what Flink's RPC thread, which must not wait, has for the program. */
    private final ExecutorService notices =
            Executors.newSingleThreadExecutor(new ExecutorThreadFactory("jobgraph-notices"));

    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final CompletableFuture<Void> outputEnded = new CompletableFuture<>();
    private final Optional<Stragglers> stragglers;
    private final Outputs outputs;

    private volatile Program program;
    private volatile Checkpoints checkpoints;
    private byte[] result;

    /** Called by Flink. */
    public BridgeTask(Environment environment) {
        super(environment);
        outputs = new Outputs(environment);
        stragglers =
                getTaskConfiguration()
                        .getOptional(CHECKPOINTED_SUBTASKS)
                        .map(subtasks -> new Stragglers(environment, subtasks));
    }

    @Override
    public void restore() throws Exception {
        if (stragglers.isPresent()) {
            stragglers.get().report(false);
        }
        program = Program.start(getEnvironment(), getTaskConfiguration().get(START_TIMEOUT));
        checkpoints = new Checkpoints(getEnvironment(), program.connection(), outputs);
        checkpoints.restore();
        TaskInfo task = getEnvironment().getTaskInfo();
        Map<String, Object> assignment =
                Map.of(
                        "vertex", getTaskConfiguration().get(VERTEX),
                        "index", task.getIndexOfThisSubtask(),
                        "parallelism", task.getNumberOfParallelSubtasks(),
                        "attempt", task.getAttemptNumber(),
                        "subpartitions", outputs.subpartitions(),
                        "channels", Inputs.channels(getEnvironment().getAllInputGates()));
        byte[] json = new ObjectMapper().writeValueAsBytes(assignment);
        program.connection().send(new Frame(Frame.Tag.START, 0, ByteBuffer.wrap(json)));
    }

    @Override
    public void invoke() throws Exception {
        Inputs inputs =
                new Inputs(getEnvironment().getAllInputGates(), program.connection(), checkpoints);
        CompletableFuture<Void> producersFinished = pump(inputs::pump);
        CompletableFuture<Void> closed = pump(this::listen);
        await(outputEnded);
        if (stragglers.isPresent()) {
            awaitOthers(stragglers.get());
        }
        await(producersFinished);
        program.connection().send(new Frame(Frame.Tag.CLOSE, 0));
        await(closed);
        program.awaitExit();
        // Last of all, because every heartbeat carries the accumulators of all running tasks.
        publish(result);
    }

    @Override
    public void cancel() {
        failure.complete(new CancelTaskException());
    }

    /** Must not throw: Flink would shut the whole TaskManager down. */
    @Override
    public void cleanUp(Throwable cause) {
        notices.shutdownNow();
        pumps.shutdownNow();
        if (program != null) {
            program.kill();
        }
        // Flink is about to take back the buffers that the pumps use.
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(10);
        while (true) {
            try {
                pumps.awaitTermination(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
                return;
            } catch (InterruptedException ignored) {
                // A cancellation may interrupt this thread at any time, even after the task ends.
            }
        }
    }

    /** Called on tasks without inputs. Savepoints would not commit, so they are refused. */
    @Override
    public CompletableFuture<Boolean> triggerCheckpointAsync(
            CheckpointMetaData checkpoint, CheckpointOptions options) {
        if (options.getCheckpointType().isSavepoint()) {
            return CompletableFuture.completedFuture(false);
        }
        CheckpointBarrier barrier =
                new CheckpointBarrier(
                        checkpoint.getCheckpointId(), checkpoint.getTimestamp(), options);
        return CompletableFuture.runAsync(() -> checkpoints.start(barrier), notices)
                .thenApply(sent -> true);
    }

    @Override
    public Future<Void> notifyCheckpointCompleteAsync(long id) {
        Frame commit = new Frame(Frame.Tag.COMMIT, id);
        return CompletableFuture.runAsync(() -> program.connection().send(commit), notices);
    }

    /** The output that the checkpoint held is committed with the next one. */
    @Override
    public Future<Void> notifyCheckpointAbortAsync(long id, long latestCompletedId) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public Future<Void> notifyCheckpointSubsumedAsync(long id) {
        return CompletableFuture.completedFuture(null);
    }

    private void listen() throws IOException, InterruptedException {
        while (result == null) {
            Optional<Frame> frame = program.connection().receive();
            if (frame.isEmpty()) {
                throw program.unexpectedEnd("while it ran " + describe());
            }
            handle(frame.get());
        }
    }

    private void handle(Frame frame) throws IOException {
        switch (frame.tag()) {
            case DATA -> outputs.write(frame);
            case STATE -> checkpoints.acknowledge(frame.key(), frame.copyOfPayload());
            case DECLINE -> checkpoints.decline(frame.key());
            case STATUS -> publish(frame.copyOfPayload());
            case CLOSE -> result = frame.copyOfPayload();
            case END -> {
                if (stragglers.isPresent()) {
                    outputs.endData();
                }
                outputEnded.complete(null);
            }
            case FAILURE -> {
                IOException failed =
                        new IOException(new String(frame.copyOfPayload(), StandardCharsets.UTF_8));
                if (frame.key() == 0) {
                    throw new SuppressRestartsException(failed);
                }
                throw failed;
            }
            default -> throw new IOException("the program sent a " + frame.tag() + " frame");
        }
    }

    /** Only tasks without inputs ask. The others stay for as long as their producers do. */
    private void awaitOthers(Stragglers others) throws Exception {
        boolean isSource = getEnvironment().getAllInputGates().length == 0;
        long waited = 0;
        while (others.report(true) > 0 && isSource) {
            long pause = Stragglers.pauseMillis(waited);
            await(new CompletableFuture<>().completeOnTimeout(null, pause, TimeUnit.MILLISECONDS));
            waited += pause;
        }
    }

    private void publish(byte[] status) {
        getEnvironment().getAccumulatorRegistry().getUserMap().put(describe(), new Status(status));
    }

    private String describe() {
        String vertex = getEnvironment().getTaskInfo().getTaskName();
        return "`" + vertex + "[" + getIndexInSubtaskGroup() + "]`";
    }

    private CompletableFuture<Void> pump(RunnableWithException work) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        pumps.execute(
                () -> {
                    try {
                        work.run();
                        done.complete(null);
                    } catch (Throwable thrown) {
                        try {
                            LostProducers.awaitDetection(getEnvironment(), thrown);
                        } finally {
                            failure.complete(thrown);
                        }
                    }
                });
        return done;
    }

    /** A pump's exception is thrown as it is, since its class tells Flink what to restart. */
    private void await(CompletableFuture<?> event) throws Exception {
        CompletableFuture.anyOf(event, failure).get();
        if (failure.isDone()) {
            ExceptionUtils.rethrowException(failure.get());
        }
    }
}
