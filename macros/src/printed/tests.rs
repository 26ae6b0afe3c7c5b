//! Text and tokens accept the same language.

use super::Printed;
use fastrand::Rng;
use jobgraph_grammar::Options;
use jobgraph_grammar::lower::{Analysis, Dialect, Span, analyze};

/// A graph with every construct, as words that may be dropped, repeated or swapped.
const WORDS: &str = "job etl [ parallelism = 2 , slots = { n + 1 } , bytes_per_task = 16 MiB ] ; \
    vertex r#type [ parallelism = auto , max_parallelism = 1_024 , slot_group = größe ] ; \
    vertex job [ colocate = pair , allow ( implicit_serial , ) ] ; vertex Sink ; \
    r#type - [ all_to_all , blocking , hash , as left ] -> job -> Sink ; r#type , job -> Sink ;";
const SLIPS: [&str; 12] = [
    "=>", "-->", ":", "\"4\"", "2.5", "-", "16MB", "match", "= f(x)", "'a", "';'", "r#\";\"#",
];
const GAPS: [&str; 8] = [
    " ",
    " ",
    " ",
    " ",
    "\n",
    " /* ; */ ",
    " // ]\n",
    "\n/// a label\n",
];

fn analysis(text: &str) -> Analysis<'_> {
    analyze(
        text,
        Span::new(0, text.len()),
        Dialect::Macro,
        &Options::new(),
    )
}

fn random_source(rng: &mut Rng) -> String {
    let mut words: Vec<_> = WORDS.split_whitespace().collect();
    for _ in 0..rng.usize(..3) {
        let (one, other) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match rng.u8(..4) {
            0 => drop(words.remove(one)),
            1 => words.insert(one, words[other]),
            2 => words.swap(one, other),
            _ => words[one] = SLIPS[rng.usize(..SLIPS.len())],
        }
    }
    words
        .into_iter()
        .flat_map(|word| [word, GAPS[rng.usize(..GAPS.len())]])
        .collect()
}

#[test]
fn text_and_tokens_agree() {
    let (mut valid, mut invalid) = (0, 0);
    for seed in 0..1000 {
        let text = random_source(&mut Rng::with_seed(seed));
        // rustc refuses unbalanced brackets before a macro sees them.
        let Ok(tokens) = text.parse() else { continue };
        let printed = Printed::new(tokens);
        let (from_text, from_tokens) = (analysis(&text), analysis(printed.text()));
        let names = |analysis: &Analysis| {
            analysis
                .findings
                .iter()
                .map(|diagnostic| diagnostic.name())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            names(&from_text),
            names(&from_tokens),
            "{text}\n{:?}",
            from_tokens.findings
        );
        assert_eq!(from_text.graph, from_tokens.graph, "{text}");
        *if from_text.has_errors() {
            &mut invalid
        } else {
            &mut valid
        } += 1;
    }
    assert!(
        valid > 200 && invalid > 200,
        "{valid} valid and {invalid} invalid sources"
    );
}

#[test]
fn rust_code_comes_back_as_it_was_written() {
    let body = "read(\";\").map(|x| { [(x, -1)]; /** doc */ x }).collect::<Vec<_>>()";
    let printed = Printed::new(format!("vertex a = {body};").parse().unwrap());
    let tokens = printed.tokens(analysis(printed.text()).model.vertices[0].body.unwrap());
    assert_eq!(
        tokens.to_string(),
        body.parse::<proc_macro2::TokenStream>()
            .unwrap()
            .to_string()
    );
}
