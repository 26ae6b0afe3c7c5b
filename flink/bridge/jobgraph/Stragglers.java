package jobgraph;

import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.runtime.execution.Environment;

/**
 * Counts, on the JobManager, the subtasks of a checkpointed job that have not ended.
 *
 * <p>Flink drops the state of a finished task, and with it what the task has collected. So tasks
 * stay, and take part in checkpoints, until every subtask has ended. Leaving early would only end
 * the checkpoints, so the count may be stale.
 */
final class Stragglers {
    private static final long MIN_PAUSE_MILLIS = 50;
    private static final long MAX_PAUSE_MILLIS = 5000;

    private final Environment environment;
    private final int subtasks;

    Stragglers(Environment environment, int subtasks) {
        this.environment = environment;
        this.subtasks = subtasks;
    }

    /** Says whether this subtask has ended, and returns how many have not. */
    int report(boolean hasEnded) throws IOException {
        int index = environment.getTaskInfo().getIndexOfThisSubtask();
        String subtask = environment.getJobVertexId() + "/" + index;
        return subtasks
                - environment
                        .getGlobalAggregateManager()
                        .updateGlobalAggregate("ended", subtask, new Ended(hasEnded));
    }

    /** How long to wait before asking again, after waiting for this long in all. */
    static long pauseMillis(long waitedMillis) {
        return Math.min(MAX_PAUSE_MILLIS, MIN_PAUSE_MILLIS + waitedMillis / 20);
    }

    private record Ended(boolean hasEnded)
            implements AggregateFunction<String, Set<String>, Integer> {
        @Override
        public Set<String> createAccumulator() {
            return new HashSet<>();
        }

        @Override
        public Set<String> add(String subtask, Set<String> ended) {
            if (hasEnded) {
                ended.add(subtask);
            } else {
                ended.remove(subtask);
            }
            return ended;
        }

        @Override
        public Integer getResult(Set<String> ended) {
            return ended.size();
        }

        @Override
        public Set<String> merge(Set<String> some, Set<String> others) {
            some.addAll(others);
            return some;
        }
    }
}
