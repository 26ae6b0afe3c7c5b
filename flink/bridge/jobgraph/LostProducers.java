package jobgraph;

import java.io.IOException;
import java.net.ConnectException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.netty.exception.TransportException;
import org.apache.flink.runtime.io.network.partition.ProducerFailedException;
import org.apache.flink.util.ExceptionUtils;

/**
 * Holds back the failure of a task that has lost its connection to another TaskManager.
 *
 * <p>The JobManager learns of a dead TaskManager only from its heartbeats. Until then it would
 * deploy each restart there again, and use up the job's restarts. Once it knows, it usually cancels
 * the task, which ends the wait.
 */
final class LostProducers {
    private static final long SPARE_HEARTBEATS = 3;

    private LostProducers() {}

    /** Returns once the JobManager must know, or at once if the failure is of another kind. */
    static void awaitDetection(Environment environment, Throwable failure) {
        Optional<TransportException> lost =
                ExceptionUtils.findThrowable(failure, TransportException.class);
        String strategy =
                environment.getJobConfiguration().get(RestartStrategyOptions.RESTART_STRATEGY);
        if (lost.isEmpty()
                || "none".equals(strategy)
                || ExceptionUtils.findThrowable(failure, ProducerFailedException.class)
                        .isPresent()) {
            return;
        }
        Configuration cluster = environment.getTaskManagerInfo().getConfiguration();
        long timeout = cluster.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).toMillis();
        String address = String.valueOf(lost.get().getAddress());
        try {
            long waited =
                    environment
                            .getGlobalAggregateManager()
                            .updateGlobalAggregate("lost", address, new Age(address, 2 * timeout));
            Thread.sleep(Math.max(0, Math.min(timeout, refusalMillis(cluster, failure)) - waited));
        } catch (IOException | InterruptedException ended) {
            failure.addSuppressed(ended);
        }
    }

    /** A machine that refuses connections refuses heartbeats too, and a few of those are enough. */
    private static long refusalMillis(Configuration cluster, Throwable failure) {
        int refusals = cluster.get(HeartbeatManagerOptions.HEARTBEAT_RPC_FAILURE_THRESHOLD);
        if (refusals < 0
                || ExceptionUtils.findThrowable(failure, ConnectException.class).isEmpty()) {
            return Long.MAX_VALUE;
        }
        long interval = cluster.get(HeartbeatManagerOptions.HEARTBEAT_INTERVAL).toMillis();
        return interval * (refusals + SPARE_HEARTBEATS);
    }

    /**
     * How long ago the address was first reported. It runs on the JobManager, so that all tasks and
     * attempts share one wait.
     */
    private record Age(String address, long maxMillis)
            implements AggregateFunction<String, Map<String, Long>, Long> {
        @Override
        public Map<String, Long> createAccumulator() {
            return new HashMap<>();
        }

        /** An old report is forgotten, because a new TaskManager may have the same address. */
        @Override
        public Map<String, Long> add(String lost, Map<String, Long> reports) {
            reports.values().removeIf(time -> now() - time > maxMillis);
            reports.putIfAbsent(lost, now());
            return reports;
        }

        @Override
        public Long getResult(Map<String, Long> reports) {
            return now() - reports.get(address);
        }

        @Override
        public Map<String, Long> merge(Map<String, Long> some, Map<String, Long> others) {
            others.forEach(some::putIfAbsent);
            return some;
        }

        private static long now() {
            return System.nanoTime() / 1_000_000;
        }
    }
}
