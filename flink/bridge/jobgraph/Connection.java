package jobgraph;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Optional;

/** The socket to a program. Any thread may send, and one thread receives. */
final class Connection {
    /** Holds any piece of a batch, so that only states and results are copied to the heap. */
    private static final int BUFFER_BYTES = 256 << 10;

    private static final Frame.Tag[] TAGS = Frame.Tag.values();

    private final SocketChannel socket;
    private final ByteBuffer header = ByteBuffer.allocate(Frame.HEADER_BYTES);
    private final ByteBuffer received = ByteBuffer.allocateDirect(BUFFER_BYTES).flip();

    Connection(SocketChannel socket) {
        this.socket = socket;
    }

    /** Drops the frame if the program has ended: the receiver learns why, and reports that. */
    synchronized void send(Frame frame) {
        ByteBuffer payload = frame.payload();
        header.clear().put((byte) frame.tag().ordinal()).putLong(frame.key());
        ByteBuffer[] parts = {header.putInt(payload.remaining()).flip(), payload};
        try {
            while (header.hasRemaining() || payload.hasRemaining()) {
                socket.write(parts);
            }
        } catch (IOException ended) {
            payload.position(payload.limit());
        }
    }

    /** The next frame, whose payload is valid until the next call, unless the program has ended. */
    Optional<Frame> receive() {
        if (!fill(Frame.HEADER_BYTES)) {
            return Optional.empty();
        }
        Frame.Tag tag = TAGS[received.get()];
        long key = received.getLong();
        return take(received.getInt()).map(payload -> new Frame(tag, key, payload));
    }

    void close() throws IOException {
        socket.close();
    }

    private Optional<ByteBuffer> take(int length) {
        if (length <= BUFFER_BYTES) {
            return fill(length) ? Optional.of(advance(length)) : Optional.empty();
        }
        ByteBuffer large = ByteBuffer.allocate(length);
        while (large.hasRemaining()) {
            if (!fill(1)) {
                return Optional.empty();
            }
            large.put(advance(Math.min(received.remaining(), large.remaining())));
        }
        return Optional.of(large.flip());
    }

    private ByteBuffer advance(int length) {
        ByteBuffer part = received.slice(received.position(), length);
        received.position(received.position() + length);
        return part;
    }

    private boolean fill(int length) {
        try {
            while (received.remaining() < length) {
                int count = socket.read(received.compact());
                received.flip();
                if (count < 0) {
                    return false;
                }
            }
            return true;
        } catch (IOException reset) {
            return false;
        }
    }
}
