//! Apache Flink's plans and clusters for jobgraph.
