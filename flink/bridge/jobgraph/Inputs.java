package jobgraph;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.runtime.io.network.partition.consumer.UnionInputGate;

/** Passes network buffers to the program as they are, and aligns checkpoint barriers. */
final class Inputs {
    private final IndexedInputGate[] gates;
    private final Connection program;
    private final Checkpoints checkpoints;
    private final boolean[] hasEnded;

    /** The channels that have sent the barrier. Flink holds them back until they are resumed. */
    private final Set<InputChannelInfo> held = new HashSet<>();

    private CheckpointBarrier barrier;
    private int openChannels;

    Inputs(IndexedInputGate[] gates, Connection program, Checkpoints checkpoints) {
        this.gates = gates;
        this.program = program;
        this.checkpoints = checkpoints;
        hasEnded = new boolean[gates.length];
        openChannels = Arrays.stream(gates).mapToInt(InputGate::getNumberOfInputChannels).sum();
    }

    /** How many producers each input has. A watermark must wait for all of them. */
    static List<Integer> channels(InputGate[] gates) {
        return Arrays.stream(gates).map(InputGate::getNumberOfInputChannels).toList();
    }

    /** Returns when every producer's task has finished. */
    void pump() throws IOException, InterruptedException {
        if (gates.length == 0) {
            return;
        }
        for (IndexedInputGate gate : gates) {
            open(gate);
        }
        InputGate all = gates.length == 1 ? gates[0] : new UnionInputGate(gates);
        for (Optional<BufferOrEvent> next = all.getNext(); next.isPresent(); next = all.getNext()) {
            if (next.get().isBuffer()) {
                pass(next.get().getBuffer(), next.get().getChannelInfo());
            } else {
                handle(next.get().getEvent(), next.get().getChannelInfo());
            }
        }
    }

    /** A gate must go through the recovery of in-flight data, even though there never is any. */
    private static void open(IndexedInputGate gate) throws IOException, InterruptedException {
        gate.setChannelStateWriter(ChannelStateWriter.NO_OP);
        gate.finishReadRecoveredState();
        while (!gate.getStateConsumedFuture().isDone()) {
            gate.pollNext();
        }
        gate.requestPartitions();
    }

    private void pass(Buffer buffer, InputChannelInfo channel) {
        try {
            program.send(
                    Frame.data(
                            channel.getGateIdx(),
                            channel.getInputChannelIdx(),
                            buffer.getNioBufferReadable()));
        } finally {
            buffer.recycleBuffer();
        }
    }

    private void handle(AbstractEvent event, InputChannelInfo channel) throws IOException {
        if (event instanceof CheckpointBarrier arrived) {
            hold(arrived, channel);
        } else if (event instanceof EndOfPartitionEvent) {
            openChannels--;
        }
        int input = channel.getGateIdx();
        boolean isDry =
                gates[input].isFinished()
                        || gates[input].hasReceivedEndOfData() == InputGate.EndOfDataStatus.DRAINED;
        if (isDry && !hasEnded[input]) {
            hasEnded[input] = true;
            program.send(new Frame(Frame.Tag.END, input));
        }
        if (!held.isEmpty() && held.size() == openChannels) {
            checkpoints.start(barrier);
            release();
        }
    }

    /** A channel skips a barrier only if its checkpoint was aborted, so the newest one counts. */
    private void hold(CheckpointBarrier arrived, InputChannelInfo channel) throws IOException {
        if (barrier == null || arrived.getId() > barrier.getId()) {
            release();
            barrier = arrived;
        }
        if (arrived.getId() == barrier.getId()) {
            held.add(channel);
        } else {
            resume(channel);
        }
    }

    private void release() throws IOException {
        for (InputChannelInfo channel : held) {
            resume(channel);
        }
        held.clear();
    }

    private void resume(InputChannelInfo channel) throws IOException {
        gates[channel.getGateIdx()].resumeConsumption(channel);
    }
}
