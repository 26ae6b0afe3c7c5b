use crate::{HUGE, SMALL, assert_has, labelled, plan, with_edge_label};
use jobgraph::view::{Level, dot, mermaid};

#[test]
fn vertices_are_boxed_by_the_regions_they_share() {
    let expected = r#"flowchart LR
  subgraph s0 ["2 regions, 1 slot each"]
    direction LR
    n0("A<br>2 subtasks")
    n1("B<br>2 subtasks")
  end
  subgraph s1 ["regions undecided"]
    direction LR
    n2{{"C<br>auto, 1 to 128"}}
  end
  n0 -->|"forward"| n1
  n1 -.->|"hash as words"| n2
"#;
    let plan = plan(
        "vertex A [parallelism = 2]; vertex B; vertex C [parallelism = auto];
         A -[forward]-> B -[hash, blocking, as words]-> C",
    );
    assert_eq!(mermaid(&plan, Level::Vertex), expected);
}

#[test]
fn subtasks_are_joined_through_partitions_and_groups() {
    let expected = r#"flowchart LR
  subgraph s0 ["region 0, 1 slot"]
    direction LR
    n0("A[0]")
    n3["partition 0"]
  end
  subgraph s1 ["region 1, 1 slot"]
    direction LR
    n1("A[1]")
    n4["partition 1"]
  end
  subgraph s2 ["region 2, 1 slot"]
    direction LR
    n2("B[0]")
  end
  n5[["rescale<br>group of 2 → 1"]]
  n0 --> n3
  n1 --> n4
  n3 -.-> n5
  n4 -.-> n5
  n5 -.-> n2
"#;
    let plan = plan("vertex A [parallelism = 2]; vertex B [parallelism = 1]; A -[blocking]-> B");
    assert_eq!(mermaid(&plan, Level::Subtask), expected);
}

#[test]
fn only_blocking_edges_are_dashed() {
    let edges = [
        "n0 -> n1 [style=solid",
        "n1 -> n2 [style=dashed",
        "n2 -> n3 [style=solid",
    ];
    assert_has(&dot(&plan(SMALL), Level::Vertex), &edges);
}

#[test]
fn wide_vertices_fold_along_their_regions() {
    let output = dot(&plan(HUGE), Level::Subtask);
    let ranges = [
        "Map[1..9999]",
        "regions 1..9999",
        "9,998 groups",
        "Reduce[0..4]",
        "Sink[2499]",
    ];
    assert_has(&output, &ranges);
    assert!(output.lines().count() < 100);
}

#[test]
fn labels_stay_text() {
    let plan = labelled("\"<br/>\\N &lt;\0]\r\nend;");
    assert_has(
        &dot(&plan, Level::Vertex),
        &[r#""A\n\"<br/>\\N &amp;lt; ]\nend;\n1 subtask""#],
    );
    let escaped = r#""A<br>#34;#60;br#47;#62;#92;N #38;lt#59; ]<br>end#59;<br>1 subtask""#;
    assert_has(&mermaid(&plan, Level::Vertex), &[escaped]);
}

#[test]
fn an_edges_label_follows_its_routing_as_text() {
    let plan = with_edge_label("by \"a\"\n|b");
    for level in [Level::Vertex, Level::Subtask] {
        assert_has(&dot(&plan, level), &[r#"rescale by \"a\" |b as left"#]);
        assert_has(
            &mermaid(&plan, level),
            &["rescale by #34;a#34; #124;b as left"],
        );
    }
}

#[test]
fn long_labels_are_cut_between_characters() {
    let plan = labelled(&format!("{}\n", "é".repeat(1000)).repeat(1000));
    let line = format!(r"{}…\n", "é".repeat(48));
    let label = format!(r#""A\n{}…\n1 subtask""#, line.repeat(4));
    assert_has(&dot(&plan, Level::Vertex), &[&label]);
}
