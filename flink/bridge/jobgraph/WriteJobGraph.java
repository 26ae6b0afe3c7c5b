package jobgraph;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.cache.DistributedCache.DistributedCacheEntry;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.jobgraph.DistributionPattern;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobResourceRequirements;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.jobgraph.tasks.CheckpointCoordinatorConfiguration;
import org.apache.flink.runtime.jobgraph.tasks.JobCheckpointingSettings;
import org.apache.flink.runtime.jobmanager.scheduler.CoLocationGroupImpl;
import org.apache.flink.runtime.jobmanager.scheduler.SlotSharingGroup;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Turns the JSON of {@code blueprint.rs} into the serialized JobGraph that Flink accepts. */
public final class WriteJobGraph {
    private WriteJobGraph() {}

    /** Takes the file to read and the file to write. */
    public static void main(String[] arguments) throws IOException {
        JobGraph graph = jobGraph(new ObjectMapper().readTree(new File(arguments[0])));
        try (ObjectOutputStream out = new ObjectOutputStream(new FileOutputStream(arguments[1]))) {
            out.writeObject(graph);
        }
    }

    private static JobGraph jobGraph(JsonNode job) throws IOException {
        JobGraph graph = new JobGraph(job.get("name").asText());
        graph.setJobType(JobType.valueOf(job.get("type").asText()));
        graph.setDynamic(job.get("is_dynamic").asBoolean());
        graph.setInitialClientHeartbeatTimeout(job.get("client_timeout_ms").asLong());
        ExecutionConfig execution = new ExecutionConfig();
        execution.setParallelism(job.get("parallelism_bound").asInt());
        graph.setExecutionConfig(execution);
        for (Map.Entry<String, JsonNode> setting : job.get("configuration").properties()) {
            graph.getJobConfiguration().setString(setting.getKey(), setting.getValue().asText());
        }
        for (JsonNode artifact : job.get("artifacts")) {
            String name = artifact.asText();
            graph.addUserArtifact(name, new DistributedCacheEntry(name, true));
        }

        List<JobVertex> vertices = vertices(job);
        vertices.forEach(graph::addVertex);
        job.get("edges").forEach(edge -> connect(edge, vertices));
        if (job.hasNonNull("checkpoints")) {
            enableCheckpoints(graph, job.get("checkpoints"), vertices);
        }
        if (graph.getJobType() == JobType.STREAMING) {
            fixParallelisms(graph, vertices);
        }
        return graph;
    }

    /** The adaptive scheduler would otherwise narrow the job to the slots that are free. */
    private static void fixParallelisms(JobGraph graph, List<JobVertex> vertices)
            throws IOException {
        JobResourceRequirements.Builder requirements = JobResourceRequirements.newBuilder();
        for (JobVertex vertex : vertices) {
            int parallelism = vertex.getParallelism();
            requirements.setParallelismForJobVertex(vertex.getID(), parallelism, parallelism);
        }
        JobResourceRequirements.writeToExecutionPlan(graph, requirements.build());
    }

    private static List<JobVertex> vertices(JsonNode job) {
        Map<String, SlotSharingGroup> slotGroups = new HashMap<>();
        Map<String, CoLocationGroupImpl> colocationGroups = new HashMap<>();
        List<JobVertex> vertices = new ArrayList<>();
        for (JsonNode stated : job.get("vertices")) {
            JobVertexID id = JobVertexID.fromHexString(stated.get("id").asText());
            JobVertex vertex = new JobVertex(stated.get("name").asText(), id);
            vertex.setInvokableClass(BridgeTask.class);
            // Two attempts of a subtask at once would publish their results under one name.
            vertex.setSupportsConcurrentExecutionAttempts(false);
            vertex.setParallelism(stated.get("parallelism").asInt(-1));
            vertex.setMaxParallelism(stated.get("max_parallelism").asInt());
            vertex.setSlotSharingGroup(
                    slotGroups.computeIfAbsent(
                            stated.get("slot_group").asText(), name -> new SlotSharingGroup()));
            if (stated.hasNonNull("colocation_group")) {
                CoLocationGroupImpl group =
                        colocationGroups.computeIfAbsent(
                                stated.get("colocation_group").asText(),
                                name -> new CoLocationGroupImpl());
                group.addVertex(vertex);
                vertex.updateCoLocationGroup(group);
            }
            Configuration task = vertex.getConfiguration();
            task.set(BridgeTask.VERTEX, vertices.size());
            task.set(
                    BridgeTask.START_TIMEOUT,
                    Duration.ofMillis(job.get("start_timeout_ms").asLong()));
            vertices.add(vertex);
        }
        return vertices;
    }

    /** A task's gates and writers are numbered in the order of these calls. */
    private static void connect(JsonNode edge, List<JobVertex> vertices) {
        vertices.get(edge.get("target").asInt())
                .connectNewDataSetAsInput(
                        vertices.get(edge.get("source").asInt()),
                        DistributionPattern.valueOf(edge.get("pattern").asText()),
                        ResultPartitionType.valueOf(edge.get("exchange").asText()),
                        new IntermediateDataSetID(),
                        edge.get("is_broadcast").asBoolean(),
                        edge.get("is_forward").asBoolean(),
                        edge.get("input_number").asInt(),
                        edge.get("keys_match_other_inputs").asBoolean(),
                        edge.get("keys_stay_together").asBoolean())
                .setShipStrategyName(edge.get("ship_strategy").asText());
    }

    private static void enableCheckpoints(
            JobGraph graph, JsonNode stated, List<JobVertex> vertices) {
        CheckpointCoordinatorConfiguration configuration =
                CheckpointCoordinatorConfiguration.builder()
                        .setCheckpointInterval(stated.get("interval_ms").asLong())
                        .setCheckpointTimeout(stated.get("timeout_ms").asLong())
                        .setMinPauseBetweenCheckpoints(stated.get("min_pause_ms").asLong())
                        .setMaxConcurrentCheckpoints(stated.get("max_in_flight").asInt())
                        .setTolerableCheckpointFailureNumber(Integer.MAX_VALUE)
                        .setExactlyOnce(true)
                        .setEnableCheckpointsAfterTasksFinish(false)
                        .build();
        graph.setSnapshotSettings(new JobCheckpointingSettings(configuration, null));
        int subtasks = vertices.stream().mapToInt(JobVertex::getParallelism).sum();
        for (JobVertex vertex : vertices) {
            vertex.getConfiguration().set(BridgeTask.CHECKPOINTED_SUBTASKS, subtasks);
        }
    }
}
