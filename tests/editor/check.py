#!/usr/bin/env python3
"""Tests what rust-analyzer does in `job_graph!`. `tests/editor/run` starts it. `$` marks the cursor."""

import json
import re
import shutil
import unittest
from pathlib import Path

from server import Server

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "target" / "editor" / "package"

PROGRAM = """\
use jobgraph::prelude::*;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Order {
    customer: u32,
    amount: u64,
}

fn order(customer: u32) -> Order {
    Order { customer, amount: 1 }
}

fn main() {
    let job = job_graph! {
        GRAPH
    };
    AFTER
}
"""
ORDERS = "vertex orders = from_iter(0..9_u32).map(order);\n"
VERTICES = ORDERS + "vertex totals = orders.collect();\n"
JOB = VERTICES + "orders -> totals;\n"
SHAPE = "vertex Source; vertex Map; vertex Sink;\n"

server: Server


def setUpModule() -> None:
    global server
    (PACKAGE / "src").mkdir(parents=True, exist_ok=True)
    (PACKAGE / "Cargo.toml").write_text(
        '[package]\nname = "app"\nedition = "2024"\n[workspace]\n[dependencies]\n'
        f'jobgraph = {{ path = {json.dumps(str(ROOT))} }}\nserde = {{ version = "1", features = ["derive"] }}\n'
    )
    shutil.copy(ROOT / "Cargo.lock", PACKAGE)
    (PACKAGE / "src" / "main.rs").write_text("fn main() {}\n")
    server = Server(PACKAGE)
    unittest.addModuleCleanup(server.close)
    server.open(PACKAGE)


def write(graph: str, after: str = "") -> int:
    """Puts a program in the editor, and returns the place of the cursor."""
    text = PROGRAM.replace("GRAPH", graph).replace("AFTER", after)
    server.edit(text.replace("$", ""))
    return text.find("$")


def completions(graph: str, after: str = "") -> set[str]:
    """The text that each completion would insert, without any arguments."""
    answer = server.ask("completion", write(graph, after)) or {"items": []}
    return {item["textEdit"]["newText"].split("(")[0] for item in answer["items"]}


def hover(graph: str) -> str:
    answer = server.ask("hover", write(graph))
    return str(answer["contents"]["value"]) if answer else ""


def definitions(graph: str) -> set[int]:
    answer = server.ask("definition", write(graph))
    assert all(place["uri"] == server.uri for place in answer), answer
    return {server.offset(place["range"]["start"]) for place in answer}


def renamed(cursor: int, name: str) -> str:
    server.ask("prepareRename", cursor)
    [change] = server.ask("rename", cursor, newName=name)["documentChanges"]
    assert change["textDocument"]["uri"] == server.uri
    edits = change["edits"]
    places = [(server.offset(edit["range"]["start"]), server.offset(edit["range"]["end"])) for edit in edits]
    text = server.text
    for (start, end), edit in sorted(zip(places, edits, strict=True), key=lambda pair: pair[0], reverse=True):
        text = text[:start] + edit["newText"] + text[end:]
    return text


def errors(graph: str) -> list[tuple[str, int]]:
    """What the server itself reports, without `cargo check`: the first line and the place of each."""
    write(graph, "job.run().ok();")
    found = [item for item in server.ask("diagnostic")["items"] if item["severity"] <= 2]
    return [(item["message"].splitlines()[0], server.offset(item["range"]["start"])) for item in found]


class Completion(unittest.TestCase):
    def offers(self, words: str, *graphs: str) -> None:
        for graph in graphs:
            with self.subTest(graph):
                self.assertLessEqual(set(words.split()), completions(graph))

    def offers_only(self, words: str, *graphs: str) -> None:
        for graph in graphs:
            with self.subTest(graph):
                self.assertEqual(set(words.split()), completions(graph) - {"self"})

    def test_settings_of_a_vertex(self) -> None:
        self.offers_only(
            "parallelism min_parallelism max_parallelism slot_group colocate allow",
            "vertex A [para$];",
            "vertex A [$];",
            "vertex A [parallelism$ = 2];",
            "vertex A [slot_group = heavy, para$ = 2]; vertex B [parallelism = 2];",
            JOB.replace("totals =", "totals [parallelism = 2, $] ="),
        )

    def test_settings_of_the_job(self) -> None:
        self.offers_only("parallelism slots bytes_per_task allow", "job etl [sl$];" + JOB)

    def test_settings_of_an_edge(self) -> None:
        self.offers(
            "blocking broadcast hash select all_to_all",
            VERTICES + "orders -[bl$]-> totals;",
            VERTICES + "orders -[hash(|order| order.customer), $]-> totals;",
            VERTICES + "orders -[bl$]",
            SHAPE + "Source -[hash]-> Map -[for$]-> Sink;",
            SHAPE + "Source -[hash$]-> Map;",
        )

    def test_values(self) -> None:
        self.offers_only("auto", "vertex A [parallelism = au$];")
        self.offers("implicit_serial result_per_subtask", "vertex A [allow(imp$)];", "vertex A [allow($)];")

    def test_vertices_in_an_edge(self) -> None:
        self.offers_only(
            "orders totals",
            VERTICES + "orders -> tot$;",
            VERTICES + "orders -> $",
            VERTICES + "orders -[hash]-> totals$;",
            VERTICES + "ord$ -> totals;",
            VERTICES + "ord$",
            VERTICES + "$",
            VERTICES + "tot$\n orders -> totals;",
            "orders -> tot$;" + VERTICES,
        )
        self.offers_only(
            "Source Map Sink", SHAPE + "Source -> Map, S$;", SHAPE + "Source, M$", SHAPE + "Map, $ -> Sink;"
        )

    def test_a_finished_body(self) -> None:
        self.offers("map filter collect", JOB.replace("orders.collect()", "orders.$"))
        self.offers("customer amount", JOB.replace("orders.collect()", "orders.map(|order| order.$).collect()"))
        self.offers("customer amount", VERTICES + "orders -[hash(|order| order.$)]-> totals;")
        self.offers("orders", JOB.replace("orders.collect()", "ord$"), JOB.replace("orders.collect", "orders$.collect"))

    def test_a_body_whose_edge_is_not_written(self) -> None:
        for others in [ORDERS, JOB]:
            self.offers("map filter", others + "vertex large = orders.$;", others + "vertex large = orders.fil$;")
            self.offers("customer amount", others + "vertex large = orders.filter(|order| order.$);")
        self.offers("customer amount", ORDERS + "vertex large = orders.map(|order| order.am$).collect();")

    def test_a_join_whose_second_edge_is_not_written(self) -> None:
        self.offers(
            "customer amount",
            """vertex orders = from_iter(0..9_u32).map(|id| (id, order(id)));
            vertex names = from_iter(0..9_u32).map(|id| (id, id.to_string()));
            vertex both = names.join(orders).map(|(_, (_, order))| order.$).collect();
            names -[hash]-> both;""",
        )

    def test_a_body_without_its_semicolon(self) -> None:
        for rest in ["orders -> totals;", "vertex more = from_iter([1]).collect(); orders -> totals;", ""]:
            self.offers("map collect", f"{ORDERS} vertex totals = orders.$\n{rest}")
            self.offers("customer amount", f"{ORDERS} vertex totals = orders.map(|order| order.$)\n{rest}")

    def test_a_body_beside_a_mistake(self) -> None:
        body = "vertex totals [paralelism = 2] = orders.map(|order| order.$).collect();"
        self.offers("customer amount", ORDERS + body + "orders -> totals;", ORDERS + body + "ordrs -> totals;")

    def test_settings_are_not_offered_elsewhere(self) -> None:
        self.assertIn("Parallelism", offered := completions(JOB, "parallel$"))
        self.assertEqual(set(), offered & {"parallelism", "min_parallelism"})

    def test_the_outputs(self) -> None:
        self.assertIn("totals", completions(JOB, "job.run().unwrap().$"))


class Hover(unittest.TestCase):
    def test_a_setting_says_what_it_means(self) -> None:
        for graph, meaning in [
            ("vertex A [para$llelism = 2];", "the number of subtasks, each of which"),
            ("job etl [para$llelism = 2]; vertex A;", "subtasks of each vertex"),
            ("vertex A [parallelism = au$to];", "decided from the size"),
            ("vertex A [allow(implicit$_serial)];", "runs at 1"),
            (SHAPE + "Source -[ALL_TO$_ALL]-> Map -> Sink;", "feeds every consumer"),
            (VERTICES + "orders -[block$ing]-> totals;", "once the producer has finished"),
            (VERTICES + "orders -[ha$sh(|order| order.customer)]-> totals;", "equal keys reach one subtask"),
            (VERTICES + "orders -[a$s orders]-> totals;", "the stream's name"),
        ]:
            with self.subTest(graph):
                self.assertIn(meaning, text := hover(graph))
                self.assertNotRegex(text, r"__|\bfn\b")

    def test_a_vertex_shows_no_generated_name(self) -> None:
        graph = "/// Every purchase.\n" + JOB
        for name, facts in [("orders", "It feeds `totals`. Every purchase."), ("totals", "It reads `orders`.")]:
            for place in re.finditer(name, graph):
                with self.subTest(name, place=place.start()):
                    self.assertIn(facts, text := hover(graph[: place.start() + 1] + "$" + graph[place.start() + 1 :]))
                    self.assertNotRegex(text, r"__|\bfn\b|\bT0\b|unused_variables")

    def test_a_vertex_with_a_warning_shows_only_itself(self) -> None:
        self.assertIn("It reads `A`", text := hover("vertex A [parallelism = 2]; vertex Si$nk; A -> Sink;"))
        self.assertNotIn("macro", text)

    def test_a_vertex_shows_its_records(self) -> None:
        self.assertIn("Input<Order>", hover(JOB.replace("vertex orders", "vertex ord$ers")))


class Navigation(unittest.TestCase):
    def test_a_name_leads_to_its_vertex(self) -> None:
        for graph, name in [
            (VERTICES + "ord$ers -> totals;", "orders"),
            (VERTICES + "orders -> tot$als;", "totals"),
            (JOB.replace("orders.collect", "ord$ers.collect"), "orders"),
            (SHAPE + "Source -> Map, Si$nk;", "Sink"),
            (SHAPE + "Source -> M$ap -> Snik;", "Map"),
        ]:
            with self.subTest(graph):
                found = definitions(graph)
                self.assertEqual({server.text.index(f"vertex {name}") + len("vertex ")}, found)

    def renames(self, name: str, graph: str, after: str = "") -> None:
        """`NAME` marks the places of the vertex. A rename from any of them changes these, and no others."""
        template = PROGRAM.replace("GRAPH", graph).replace("AFTER", after)
        server.edit(template.replace("NAME", name))
        for place in re.finditer("NAME", template):
            cursor = len(template[: place.start()].replace("NAME", name)) + 1
            with self.subTest(name, place=place.start()):
                self.assertEqual(template.replace("NAME", "renamed"), renamed(cursor, "renamed"))

    def test_rename_a_source(self) -> None:
        self.renames(
            "orders",
            """vertex NAME = from_iter(0..9_u32).map(order);
            vertex totals = NAME.map(|orders| orders.amount).collect();
            vertex copies = if true { NAME.collect() } else { NAME.take(1).collect() };
            vertex others = all.collect();
            NAME -> totals, copies;
            NAME -[as all]-> others;""",
            "let orders = job.run();",
        )

    def test_rename_a_vertex_in_a_chain(self) -> None:
        graph = "vertex NAME = orders.take(1); vertex totals = NAME.collect(); orders -> NAME -> totals;"
        self.renames("first", ORDERS + graph)
        self.renames("Map", "vertex A; vertex NAME; vertex B; A -> NAME -> B; A, NAME -> B;")

    def test_rename_a_sink_with_its_output(self) -> None:
        self.renames("totals", JOB.replace("totals", "NAME"), "job.run().unwrap().NAME.len();")


class Diagnostics(unittest.TestCase):
    maxDiff = None

    def test_a_valid_graph_has_none(self) -> None:
        self.assertEqual([], errors(JOB))
        self.assertEqual([], errors(VERTICES + "orders -[hash(|order| order.customer), blocking]-> totals;"))

    def test_one_mistake_is_one_error(self) -> None:
        for graph, message in [
            (VERTICES + "orders -[$blokking]-> totals;", "unknown setting `blokking` for an edge"),
            (VERTICES + "$ordrs -> totals;", "unknown vertex `ordrs`"),
            (ORDERS + "vertex totals = $orders.collect();", "`totals` reads `orders`, but no edge connects them"),
        ]:
            with self.subTest(graph):
                cursor = write(graph)
                self.assertEqual([(message, cursor)], errors(graph))


if __name__ == "__main__":
    unittest.main()
