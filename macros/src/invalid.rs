//! Lets an invalid graph expand as a valid one does, with its errors at the end.
//!
//! An editor completes by comparing two expansions up to the cursor, of which often just one is
//! valid. It also needs the types of the streams while the graph is half written.
//!
//! rustc must not report what follows from our errors. They are in a constant that is the length of
//! an array, and rustc says nothing more about any value that was in a tuple with that array.

use crate::names::{end, start};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};

/// Statements and a last expression, whose value is that of `graph`.
pub fn with_errors(
    graph: &TokenStream,
    errors: impl Iterator<Item = TokenStream>,
    warnings: impl Iterator<Item = TokenStream>,
) -> TokenStream {
    let graph = muted(&quote_spanned!(Span::mixed_site()=> { #graph }));
    quote_spanned! {Span::mixed_site()=>
        let __errors = [(); __ERRORS];
        let __value = #graph.0;
        const __ERRORS: ::core::primitive::usize = { #(let _ = #errors;)* 0 };
        #(#warnings)*
        __value
    }
}

/// A tuple that starts with `value`. In an invalid graph, rustc no longer checks its uses.
pub fn muted(value: &impl ToTokens) -> TokenStream {
    quote_spanned!(Span::mixed_site()=> (#value, __errors))
}

/// A statement that stores `value` [`muted`], and an expression for it that errors underline as `place`.
pub fn placed(value: &impl ToTokens, place: Span) -> (TokenStream, TokenStream) {
    let (variable, value) = (Ident::new("__placed", start(place)), muted(value));
    (
        quote_spanned!(Span::mixed_site()=> let #variable = #value;),
        quote_spanned!(end(place)=> #variable.0),
    )
}

/// Stands for what an invalid graph lacks.
pub fn missing() -> TokenStream {
    let value = muted(&quote_spanned!(Span::mixed_site()=> ::core::default::Default::default()));
    quote_spanned!(Span::mixed_site()=> #value.0)
}
