//! Errors and warnings, with the means that a macro has on stable Rust.

use crate::printed::Printed;
use jobgraph_grammar::lower::Finding;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;

/// The most other places that an error lists. A cycle has more, and names them in its message.
const OTHER_PLACES: usize = 2;

pub fn error_at_tokens(finding: &Finding, printed: &Printed) -> TokenStream {
    error(&describe(finding, printed), ends(finding, printed))
}

pub fn warning_at_tokens(finding: &Finding, printed: &Printed) -> TokenStream {
    warning(
        finding.name,
        &describe(finding, printed),
        ends(finding, printed),
    )
}

/// An expression that fails to compile. rustc underlines from its first token to its last.
pub fn error(message: &str, (first, last): (Span, Span)) -> TokenStream {
    let arguments = quote_spanned!(last=> { #message });
    quote_spanned!(first=> ::core::compile_error! #arguments)
}

/// A statement that warns. The only warning with a text of our choice is that of a deprecation.
pub fn warning(name: &str, message: &str, (first, _): (Span, Span)) -> TokenStream {
    let message =
        format!("{message}\nhelp: `allow({name})` among the settings silences this warning");
    let name = Ident::new(name, first);
    let usage = quote_spanned!(first=> #name!(););
    quote_spanned! {Span::mixed_site()=>
        {
            #[deprecated = #message]
            macro_rules! #name { () => {} }
            #usage
        }
    }
}

/// A second span would take a second error, so the other places are named by their lines.
fn describe(finding: &Finding, printed: &Printed) -> String {
    let mut lines = vec![finding.message.clone()];
    let others = finding
        .labels
        .get(1..)
        .filter(|others| others.len() <= OTHER_PLACES);
    for (span, label) in others.unwrap_or_default() {
        let line = printed.first(*span).unwrap().line();
        let text = &printed.text()[*span];
        let place = if text.ends_with("->") {
            "the edge".to_owned()
        } else {
            format!("`{text}`")
        };
        lines.push(format!("note: {place} on line {line}: {label}"));
    }
    lines.extend(finding.notes.iter().map(|note| format!("note: {note}")));
    lines.push(format!("help: {}", finding.help));
    lines.join("\n")
}

fn ends(finding: &Finding, printed: &Printed) -> (Span, Span) {
    let whole_macro = (Span::call_site(), Span::call_site());
    finding
        .span()
        .map_or(whole_macro, |span| printed.ends(span))
}
