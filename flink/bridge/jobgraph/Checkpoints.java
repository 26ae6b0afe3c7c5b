package jobgraph;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.apache.flink.runtime.checkpoint.CheckpointMetricsBuilder;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.TaskStateSnapshot;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.OperatorStreamStateHandle;
import org.apache.flink.runtime.state.TaskStateManager;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;

/** Asks the program for its state, and keeps that in Flink's checkpoints as opaque bytes. */
final class Checkpoints {
    private final Environment environment;
    private final Connection program;
    private final Outputs outputs;
    private final OperatorID operator;
    private final Map<Long, CheckpointBarrier> unanswered = new ConcurrentHashMap<>();

    Checkpoints(Environment environment, Connection program, Outputs outputs) {
        this.environment = environment;
        this.program = program;
        this.outputs = outputs;
        operator = OperatorID.fromJobVertexID(environment.getJobVertexId());
    }

    /** Sends the program the state that it starts from, if there is any. */
    void restore() throws IOException {
        TaskStateManager states = environment.getTaskStateManager();
        for (OperatorStateHandle handle :
                states.prioritizedOperatorState(operator).getJobManagerRawOperatorState()) {
            try (InputStream state = handle.openInputStream()) {
                long id = states.getRestoreCheckpointId().orElseThrow();
                program.send(new Frame(Frame.Tag.STATE, id, ByteBuffer.wrap(state.readAllBytes())));
            }
        }
    }

    void start(CheckpointBarrier barrier) {
        unanswered.put(barrier.getId(), barrier);
        program.send(new Frame(Frame.Tag.BARRIER, barrier.getId()));
    }

    void acknowledge(long id, byte[] state) throws IOException {
        outputs.pass(unanswered.remove(id));
        OperatorStateHandle.StateMetaInfo whole =
                new OperatorStateHandle.StateMetaInfo(
                        new long[] {0}, OperatorStateHandle.Mode.SPLIT_DISTRIBUTE);
        OperatorStateHandle handle =
                new OperatorStreamStateHandle(
                        Map.of("subtask", whole),
                        new ByteStreamStateHandle(UUID.randomUUID().toString(), state));
        TaskStateSnapshot snapshot = new TaskStateSnapshot();
        snapshot.putSubtaskStateByOperatorID(
                operator, OperatorSubtaskState.builder().setRawOperatorState(handle).build());
        CheckpointMetricsBuilder metrics =
                new CheckpointMetricsBuilder()
                        .setTotalBytesPersisted(state.length)
                        .setBytesPersistedOfThisCheckpoint(state.length);
        environment.acknowledgeCheckpoint(id, metrics.buildIncomplete(), snapshot);
    }

    /** The barrier still goes on, so that no consumer waits for it. */
    void decline(long id) throws IOException {
        outputs.pass(unanswered.remove(id));
        CheckpointFailureReason reason = CheckpointFailureReason.CHECKPOINT_DECLINED_TASK_NOT_READY;
        environment.declineCheckpoint(id, new CheckpointException(reason));
    }
}
