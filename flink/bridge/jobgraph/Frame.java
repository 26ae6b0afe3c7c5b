package jobgraph;

import java.nio.ByteBuffer;

/**
 * One message between a task and its program: a tag byte, a 64-bit key, a 32-bit length and the
 * payload, big-endian. The other side, which says what each tag means, is {@code protocol.rs}.
 */
record Frame(Tag tag, long key, ByteBuffer payload) {
    static final int HEADER_BYTES = Byte.BYTES + Long.BYTES + Integer.BYTES;

    /** A tag's ordinal is its byte. */
    enum Tag {
        START,
        DATA,
        END,
        BARRIER,
        STATE,
        DECLINE,
        COMMIT,
        STATUS,
        CLOSE,
        FAILURE
    }

    Frame(Tag tag, long key) {
        this(tag, key, ByteBuffer.allocate(0));
    }

    static Frame data(int edge, int lane, ByteBuffer payload) {
        return new Frame(Tag.DATA, (long) edge << Integer.SIZE | lane, payload);
    }

    /** Which of the task's inputs or outputs the data is for. */
    int edge() {
        return (int) (key >>> Integer.SIZE);
    }

    /** The data's channel or subpartition. */
    int lane() {
        return (int) key;
    }

    byte[] copyOfPayload() {
        byte[] bytes = new byte[payload.remaining()];
        payload.duplicate().get(bytes);
        return bytes;
    }
}
