//! Finds where a body seems to borrow what it must own.
//!
//! rustc finds these mistakes by their lifetimes, and no library can reword what it says then. So
//! the macro tests the type of the records at such a place, which fails first and in our words.

use super::Borrow;
use super::operators::keeps_records;
use crate::syntax::{Call, Chain, Code, Rest, Token, arguments, enclosed};

/// The methods of `str` that return a part of it.
const SLICES: &[&str] = &["as_str", "trim", "trim_end", "trim_start"];
/// Those that return an iterator over its bytes or characters.
const UNITS: &[&str] = &["bytes", "char_indices", "chars"];
/// Those that return an iterator over parts of it.
const SPLITTERS: &[&str] = &[
    "lines",
    "matches",
    "rsplit",
    "rsplitn",
    "split",
    "split_ascii_whitespace",
    "split_inclusive",
    "split_terminator",
    "split_whitespace",
    "splitn",
];
/// The methods of an iterator whose result holds on to it.
const ADAPTERS: &[&str] = &[
    "enumerate",
    "filter",
    "filter_map",
    "flat_map",
    "map",
    "map_while",
    "rev",
    "skip",
    "skip_while",
    "step_by",
    "take",
    "take_while",
];

/// `sends_records` says whether an edge carries the body's records as they are.
pub(super) fn find(code: &Code, sends_records: bool) -> Vec<Borrow> {
    let Some(chain) = &code.chain() else {
        return Vec::new();
    };
    let closure = chain
        .calls
        .iter()
        .find(|call| borrowing_method(call).is_some());
    let closure = closure.map(|call| Borrow::ByClosure(call.dot));
    let (calls, sink) = match chain.calls.split_last() {
        Some((last, calls)) if last.method.text == "collect" => (calls, Some(last.dot)),
        _ => (&chain.calls[..], None),
    };
    let is_kept = sends_records || sink.is_some();
    let has_text = is_kept && chain.rest == Rest::Nothing && emits_text(chain, calls);
    let records = has_text.then_some(Borrow::InRecords(sink));
    closure.into_iter().chain(records).collect()
}

/// The last method in a closure that returns a borrow of its argument, as that of
/// `.flat_map(|line| line.split(',').skip(1))` does.
fn borrowing_method<'a>(call: &Call<'_, 'a>) -> Option<&'a str> {
    let (parameter, result) = mapping(call)?;
    let result = Chain::new(result)?;
    let methods = result.calls.iter().map(|call| call.method.text);
    let mut methods = methods.skip_while(|method| SLICES.contains(method));
    let is_iterator = |method| SPLITTERS.contains(&method) || UNITS.contains(&method);
    let is_borrow = result.variable()?.text == parameter
        && result.rest == Rest::Nothing
        && methods.next().is_none_or(is_iterator)
        && methods.all(|method| ADAPTERS.contains(&method));
    is_borrow.then_some(result.calls.last()?.method.text)
}

/// Whether the records after `calls` seem to have a `&str` from a literal or from a closure that
/// borrows. Their type is then known at once, which the test needs: it would take a type that is
/// still open for a borrowed one.
fn emits_text(chain: &Chain, calls: &[Call]) -> bool {
    let mut maps = calls
        .iter()
        .rev()
        .filter(|call| !keeps_records(call.method.text))
        .peekable();
    let is_key = maps.next_if(|call| makes_a_key(call)).is_some();
    match maps.next() {
        Some(call) => borrowing_method(call)
            .is_some_and(|last| SLICES.contains(&last) || SPLITTERS.contains(&last)),
        None => first_element(chain).is_some_and(|first| match pair(first) {
            Some(halves) => !is_key && halves.into_iter().any(is_string),
            None => is_string(first),
        }),
    }
}

/// What comes first in `from_iter([..])` or `from_iter(vec![..])`.
fn first_element<'c, 'a>(chain: &Chain<'c, 'a>) -> Option<&'c [Token<'a>]> {
    let array = match chain
        .head_arguments
        .filter(|_| chain.head.text == "from_iter")?
    {
        [name, _, rest @ ..] if name.text == "vec" => rest,
        array => array,
    };
    arguments(enclosed(array, "[")?).next()
}

/// As in `.map(|word| (word, 1))`.
fn makes_a_key(call: &Call) -> bool {
    mapping(call).is_some_and(|(parameter, result)| {
        call.method.text == "map"
            && matches!(pair(result), Some([[key], _]) if key.text == parameter)
    })
}

/// The parameter and the result of the closure that `map` or `flat_map` gets, if it may take text.
fn mapping<'c, 'a>(call: &Call<'c, 'a>) -> Option<(&'a str, &'c [Token<'a>])> {
    let closure = arguments(call.arguments).next()?;
    let mut parts = closure.splitn(3, |token| token.text == "|");
    let (before, parameter, result) = (parts.next()?, parts.next()?, parts.next()?);
    let (name, annotation) = parameter.split_first()?;
    let is_mapping = matches!(call.method.text, "map" | "flat_map");
    let is_closure = before.iter().all(|token| token.text == "move");
    let result = enclosed(result, "{").unwrap_or(result);
    (is_mapping && is_closure && may_be_text(annotation)).then_some((name.name()?.text, result))
}

/// Another type may have methods of the same names that do not borrow.
fn may_be_text(annotation: &[Token]) -> bool {
    let annotation: String = annotation.iter().map(|token| token.text).collect();
    matches!(annotation.as_str(), "" | ":String" | ":&String" | ":&str")
}

fn pair<'c, 'a>(tokens: &'c [Token<'a>]) -> Option<[&'c [Token<'a>]; 2]> {
    Vec::from_iter(arguments(enclosed(tokens, "(")?))
        .try_into()
        .ok()
}

fn is_string(tokens: &[Token]) -> bool {
    matches!(tokens, [token] if token.text.starts_with('"'))
}
