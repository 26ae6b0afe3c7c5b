package jobgraph;

import java.util.Base64;
import org.apache.flink.api.common.accumulators.Accumulator;

/**
 * A subtask's figures and, in the end, its result. The REST interface shows an accumulator as text,
 * and only that of a subtask's latest attempt.
 */
final class Status implements Accumulator<byte[], String> {
    private static final long serialVersionUID = 1;

    private byte[] bytes;

    Status(byte[] bytes) {
        this.bytes = bytes;
    }

    @Override
    public void add(byte[] newer) {
        bytes = newer;
    }

    @Override
    public String getLocalValue() {
        return Base64.getEncoder().encodeToString(bytes);
    }

    @Override
    public void resetLocal() {
        bytes = new byte[0];
    }

    @Override
    public void merge(Accumulator<byte[], String> newer) {
        add(((Status) newer).bytes);
    }

    @Override
    public Status clone() {
        return new Status(bytes);
    }
}
