//! Emits diagnostics as compiler errors and warnings on stable Rust.

use crate::names::start;
use crate::printed::Printed;
use jobgraph_grammar::Diagnostic;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;

/// An error with more secondary labels lists none. That is a cycle, whose message names them.
const MOST_SECONDARY_LABELS: usize = 2;

pub fn error_at_tokens(diagnostic: &Diagnostic, printed: &Printed) -> TokenStream {
    error(&describe(diagnostic, printed), ends(diagnostic, printed))
}

pub fn warning_at_tokens(diagnostic: &Diagnostic, printed: &Printed) -> TokenStream {
    let message = describe(diagnostic, printed);
    warning(diagnostic.name(), &message, ends(diagnostic, printed))
}

/// An expression that fails to compile. rustc underlines from its first token to its last.
pub fn error(message: &str, (first, last): (Span, Span)) -> TokenStream {
    let arguments = quote_spanned!(last=> { #message });
    let path = quote_spanned!(start(first)=> core::compile_error!);
    quote_spanned!(first=> ::#path #arguments)
}

/// A statement that warns. On stable Rust, only a deprecation warning can have custom text.
pub fn warning(name: &str, message: &str, (first, _): (Span, Span)) -> TokenStream {
    let message =
        format!("{message}\nhelp: `allow({name})` among the settings silences this warning");
    let name = Ident::new(name, start(first));
    let usage = quote_spanned!(first=> #name!(););
    quote_spanned! {Span::mixed_site()=>
        {
            #[deprecated = #message]
            macro_rules! #name { () => {} }
            #usage
        }
    }
}

/// `compile_error!` has only one span, so secondary labels become notes with line numbers.
fn describe(diagnostic: &Diagnostic, printed: &Printed) -> String {
    let mut lines = vec![diagnostic.message().to_owned()];
    let others = diagnostic.labels().get(1..).unwrap_or_default();
    for label in others
        .iter()
        .filter(|_| others.len() <= MOST_SECONDARY_LABELS)
    {
        let (span, label) = (label.span(), label.message());
        let line = printed.first(span).unwrap().line();
        let text = &printed.text()[span];
        let place = if text.ends_with("->") {
            "the edge".to_owned()
        } else {
            format!("`{text}`")
        };
        lines.push(format!("note: {place} on line {line}: {label}"));
    }
    for note in diagnostic.notes() {
        lines.push(format!("note: {note}"));
    }
    lines.push(format!("help: {}", diagnostic.help()));
    lines.join("\n")
}

fn ends(diagnostic: &Diagnostic, printed: &Printed) -> (Span, Span) {
    let whole_macro = (Span::call_site(), Span::call_site());
    diagnostic
        .span()
        .map_or(whole_macro, |span| printed.ends(span))
}
