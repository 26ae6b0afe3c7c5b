package jobgraph;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.io.network.partition.PipelinedResultPartition;

/** A task's result partitions. Each piece of the program's batches is one record to Flink. */
final class Outputs {
    /** The lane of a batch that is for every consumer. */
    private static final int BROADCAST = -1;

    private final ResultPartitionWriter[] writers;

    Outputs(Environment environment) {
        writers = environment.getAllWriters();
        for (ResultPartitionWriter writer : writers) {
            writer.setMetricGroup(environment.getMetricGroup().getIOMetricGroup());
        }
    }

    List<Integer> subpartitions() {
        return Arrays.stream(writers).map(ResultPartitionWriter::getNumberOfSubpartitions).toList();
    }

    /** The program has already held the batch back for as long as it should be. */
    void write(Frame batch) throws IOException {
        ResultPartitionWriter writer = writers[batch.edge()];
        boolean isPipelined = writer instanceof PipelinedResultPartition;
        if (batch.lane() == BROADCAST) {
            writer.broadcastRecord(batch.payload());
            if (isPipelined) {
                writer.flushAll();
            }
        } else {
            writer.emitRecord(batch.payload(), batch.lane());
            if (isPipelined) {
                writer.flush(batch.lane());
            }
        }
    }

    void pass(CheckpointBarrier barrier) throws IOException {
        for (ResultPartitionWriter writer : writers) {
            writer.broadcastEvent(barrier, false);
        }
    }

    /** Tells the consumers that only barriers will follow. */
    void endData() throws IOException {
        for (ResultPartitionWriter writer : writers) {
            writer.notifyEndOfData(StopMode.DRAIN);
        }
    }
}
