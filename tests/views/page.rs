use crate::{HUGE, SMALL, assert_has, blocking_chain, labelled, plan};
use jobgraph::graph::JobVertexId;
use jobgraph::plan::{ExecutionGraph, ExecutionVertexId};
use jobgraph::scheduler::{SchedulerOptions, Sizes, SlotLimit, simulate};
use jobgraph::view::{Level, Page, dot, html};
use jobgraph::{Edge, JobGraph, Parallelism, Vertex};
use serde_json::{Value, json};

fn between<'a>(text: &'a str, open: &str, close: &str) -> &'a str {
    text.split_once(open)
        .unwrap()
        .1
        .split_once(close)
        .unwrap()
        .0
}

fn data(page: &str) -> Value {
    serde_json::from_str(between(page, r#"application/json">"#, "</script>")).unwrap()
}

#[test]
fn the_header_answers_the_first_questions() {
    let figures = [
        "Subtasks<dd>8<",
        "Regions<dd>4<",
        "Slots needed<dd>1<",
        "slot<dd>17.6 MiB<",
    ];
    assert_has(&html(&plan(SMALL)).unwrap(), &figures);
}

#[test]
fn undecided_figures_are_bounds() {
    let plan = plan(
        "vertex A; vertex B [parallelism = auto, min_parallelism = 3]; A -[hash, blocking]-> B",
    );
    let parts = [
        "Subtasks<dd>≥ 4<",
        "slot<dd>undecided<",
        "B[auto]",
        "at its least parallelism",
    ];
    assert_has(&html(&plan).unwrap(), &parts);
}

#[test]
fn ten_thousand_by_ten_thousand_stays_small() {
    assert!(html(&plan(HUGE)).unwrap().len() < 60_000);
}

#[test]
fn thousands_of_waves_fold_into_steps() {
    let options = SchedulerOptions::default().slots(SlotLimit::Strict(1));
    let simulation = simulate(blocking_chain(2, 10_000), options, &Sizes::default()).unwrap();
    let page = html(&simulation).unwrap();
    let steps = &data(&page)["steps"];
    let last = json!({
        "first": 19_801, "last": 20_000,
        "started": [[1, 2, 9_800, 10_000]], "released": [[0, 9_800, 10_000]],
        "slots": 1, "held": [],
    });
    assert_eq!(steps.as_array().unwrap().last(), Some(&last));
    assert!(page.len() < 60_000);
}

#[test]
fn a_wave_lists_what_its_first_slots_hold() {
    let plan = plan("vertex A [parallelism = 20]; vertex B [parallelism = 10]; A -> B");
    let options = SchedulerOptions::default().slots(SlotLimit::Strict(13));
    let page = html(&simulate(plan, options, &Sizes::default()).unwrap()).unwrap();
    assert_has(&page, &["Most slots in use<dd>12 of 13<"]);
    let held = data(&page)["steps"][0]["held"].clone();
    let first_two_regions = [
        json!([[0, 2, 0, 1]]),
        json!([[0, 1, 1, 2]]),
        json!([[0, 1, 2, 3], [1, 2, 1, 2]]),
        json!([[0, 1, 3, 4]]),
    ];
    assert_eq!(held.as_array().unwrap()[..4], first_two_regions);
    assert_eq!(held.as_array().unwrap().len(), 8);
}

#[test]
fn a_chain_twice_as_long_makes_a_page_at_most_twice_as_large() {
    let [short, long] = [200, 400].map(|length| html(&blocking_chain(length, 8)).unwrap().len());
    assert!(long < 2 * short, "{short} and {long} bytes");
}

#[test]
fn a_graph_past_a_limit_is_refused() {
    let message =
        "an HTML page takes at most 2,000 vertices, and this graph has 2,001; `dot` has no limit";
    assert_eq!(
        html(&blocking_chain(2_001, 1)).unwrap_err().to_string(),
        message
    );
}

#[test]
fn labels_and_notes_stay_text() {
    let hostile = r#"</script><b title="x">&lt;"#;
    let page = html(Page::from(&labelled(hostile)).note(hostile)).unwrap();
    let escaped = "&lt;/script&gt;&lt;b title=&quot;x&quot;&gt;&amp;lt;";
    assert_eq!(page.matches(escaped).count(), 2);
    assert!(!page.contains("<b title"));
}

fn random_plan(random: &mut fastrand::Rng) -> Option<ExecutionGraph> {
    let mut graph = JobGraph::builder();
    let mut vertices = Vec::new();
    for number in 0..random.usize(1..7) {
        let vertex = Vertex::new(format!("v{number}"));
        let target = graph.vertex(
            match random.choice([0, 1, 2, 3, 12, 18, 36, 100]).unwrap() {
                0 => vertex.parallelism(Parallelism::Auto),
                fixed => vertex.parallelism(fixed),
            },
        );
        for &source in &vertices {
            let edge = Edge::new(source, target);
            match random.u8(..10) {
                0 | 1 => graph.edge(edge),
                2 | 3 => graph.edge(edge.blocking()),
                4 => graph.edge(edge.all_to_all().blocking()),
                _ => continue,
            };
        }
        vertices.push(target);
    }
    graph.build().expand().ok()
}

/// Whatever is folded, each subtask is drawn once, and each cell leads to the right restart set.
#[test]
fn cells_cover_every_subtask_and_carry_its_restart_set() {
    let mut random = fastrand::Rng::with_seed(11);
    for plan in std::iter::repeat_with(|| random_plan(&mut random))
        .flatten()
        .take(200)
    {
        assert!(dot(&plan, Level::Subtask).ends_with("}\n"));
        let page = html(&plan).unwrap();
        let restarts = &data(&page)["restarts"];
        let settled =
            simulate(plan.clone(), SchedulerOptions::default(), &Sizes::default()).unwrap();
        for (vertex, card) in plan.vertices().zip(page.split(r#"class="vertex""#).skip(1)) {
            let mut covered = None;
            for cell in card.split(r#"class="cell"#).skip(1) {
                let number = |key: &str| {
                    between(cell, &format!(r#"data-{key}=""#), "\"")
                        .parse::<u32>()
                        .unwrap()
                };
                assert_eq!(number("start"), covered.unwrap_or(0));
                covered = vertex.parallelism().map(|_| number("end"));

                let failed = ExecutionVertexId::new(vertex.id(), number("start"));
                let expected = settled.graph().restart_set(failed, &[]).unwrap();
                let shown = subtasks(&restarts[number("restart") as usize]);
                assert_eq!(shown, expected.subtasks().collect::<Vec<_>>());
            }
            assert_eq!(covered, vertex.parallelism());
        }
    }
}

fn subtasks(blocks: &Value) -> Vec<ExecutionVertexId> {
    let blocks: Vec<[u32; 4]> = serde_json::from_value(blocks.clone()).unwrap();
    let mut subtasks = Vec::new();
    for [first, after, start, end] in blocks {
        for vertex in (first..after).map(|index| JobVertexId::from_index(index as usize)) {
            subtasks.extend((start..end).map(|index| ExecutionVertexId::new(vertex, index)));
        }
    }
    subtasks
}
