//! `include_job_graph!`: a shape from a `.jg` file.

mod search;

use crate::printed::Printed;
use crate::{report, shape};
use jobgraph_grammar::lower::{self, Dialect, Span as TextSpan};
use jobgraph_grammar::{Diagnostic, MAX_SOURCE_BYTES, Options, Source};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use search::package_folder;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use syn::parse::{ParseStream, Parser};

const EXPECTED_PATH: &str =
    "expected the path of a `.jg` file, as in `include_job_graph!(\"etl.jg\")`";
const NOT_FOUND: &str = "inside `macro_rules!`, a relative path works only in the package's own files; \
    start it with `env!(\"CARGO_MANIFEST_DIR\")`";

pub fn expand(root: &impl ToTokens, tokens: TokenStream) -> TokenStream {
    let printed = Printed::new(tokens.clone());
    let place = printed.ends(printed.span());
    let written = match argument.parse2(tokens.clone()) {
        Ok(written) => written,
        Err(error) => return report::error(&error.to_string(), place),
    };
    let known = search::known_folder(tokens.clone());
    let is_certain = known.is_some() || Path::new(&written).is_absolute();
    let folder = known.or_else(|| search::folder_of(place.0));
    let folder = folder.or_else(package_folder).unwrap_or_default();
    // rustc reads the file too, so Cargo rebuilds the crate when it or an `env!` in its path changes.
    let file = quote_spanned! {Span::mixed_site()=>
        const INCLUDED_FILE: &[::core::primitive::u8] = ::core::include_bytes!(#tokens);
    };
    if !is_certain {
        let candidates = search::candidates(&written, &folder).into_iter();
        let candidates = candidates.filter_map(|path| Some((read(&path).ok()?, path)));
        let candidates: BTreeMap<_, _> = candidates.collect();
        if !candidates.is_empty() {
            let graph = matching_graph(root, candidates, place);
            return quote_spanned!(Span::mixed_site()=> { #file #graph });
        }
    }
    let path = folder.join(&written);
    let bytes = match read(&path) {
        Ok(bytes) => bytes,
        Err(error) => return report::error(&unreadable(&written, &path, &error), place),
    };
    let graph = match graph(root, &path, bytes, place) {
        Ok((warnings, shape)) => quote_spanned!(Span::mixed_site()=> #warnings #shape),
        Err(errors) => invalid(&errors, place),
    };
    quote_spanned!(Span::mixed_site()=> { #file #graph })
}

/// The graph of the candidate whose bytes are `INCLUDED_FILE`. Constants pick it, and report its errors.
fn matching_graph(
    root: &impl ToTokens,
    candidates: BTreeMap<Vec<u8>, PathBuf>,
    place: (Span, Span),
) -> TokenStream {
    let is_only = candidates.len() == 1;
    let (mut tests, mut shapes) = (Vec::new(), Vec::new());
    for (bytes, path) in candidates {
        let (text, index) = (Literal::byte_string(&bytes), shapes.len());
        let outcome = match graph(root, &path, bytes, place) {
            Ok((warnings, shape)) => {
                // A warning cannot depend on a constant.
                let warnings = is_only.then_some(warnings);
                shapes.push(quote_spanned!(Span::mixed_site()=> #index => { #warnings #shape }));
                index.into_token_stream()
            }
            Err(errors) if is_only => return invalid(&errors, place),
            Err(errors) => {
                let errors = errors.join("\n");
                quote_spanned!(place.0=> ::core::panic!("{}", #errors))
            }
        };
        tests.push(quote_spanned! {Span::mixed_site()=>
            if #root::__private::same_bytes(INCLUDED_FILE, #text) { #outcome } else
        });
    }
    quote_spanned! {Span::mixed_site()=>
        #[allow(long_running_const_eval)]
        const INCLUDED_GRAPH: ::core::primitive::usize = #(#tests)* { ::core::panic!(#NOT_FOUND) };
        match INCLUDED_GRAPH {
            #(#shapes)*
            _ => #root::JobGraph::builder().build(),
        }
    }
}

fn invalid(errors: &[String], place: (Span, Span)) -> TokenStream {
    let errors = errors.iter().map(|error| report::error(error, place));
    quote_spanned!(Span::mixed_site()=> #(let __invalid = #errors;)* __invalid)
}

/// The statements that warn and those that make the graph, or the text of each error.
fn graph(
    root: &impl ToTokens,
    path: &Path,
    bytes: Vec<u8>,
    place: (Span, Span),
) -> Result<(TokenStream, TokenStream), Vec<String>> {
    let (parsed, source) = Source::from_bytes(path.display().to_string(), bytes)
        .and_then(|source| Ok((source.parse(&Options::new())?, source)))
        .map_err(|error| Vec::from_iter(error.diagnostics().iter().map(describe)))?;
    let warnings = parsed
        .warnings
        .iter()
        .map(|warning| report::warning(warning.name(), &describe(warning), place));
    let whole = TextSpan::new(0, source.text().len());
    let analysis = lower::analyze(source.text(), whole, Dialect::File, &Options::new());
    let shape = shape::expand(root, &analysis.model, &Printed::default());
    Ok((warnings.collect(), shape))
}

/// The diagnostic with its lines of the file. An editor may show only the first line, so that has
/// the position too. rustc adds its own `error:` in front.
fn describe(diagnostic: &Diagnostic) -> String {
    let file = Path::new(diagnostic.file())
        .file_name()
        .unwrap_or_default()
        .display();
    let position = diagnostic
        .position()
        .map(|start| format!(":{}:{}", start.line, start.column));
    let rendered = diagnostic.to_string();
    let (_, details) = rendered.split_once('\n').unwrap_or_default();
    format!(
        "{file}{}: {}\n{details}",
        position.unwrap_or_default(),
        diagnostic.message()
    )
}

/// The contents of a file, up to one byte past the size limit.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?
        .take(MAX_SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn unreadable(written: &str, path: &Path, error: &io::Error) -> String {
    let is_in_package = package_folder().is_some_and(|folder| folder.join(written).is_file());
    let help = if is_in_package && error.kind() == io::ErrorKind::NotFound {
        format!(
            "for a path in the package, write `concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{written}\")`"
        )
    } else {
        "the path starts at the folder of this Rust file, as for `include_str!`".to_owned()
    };
    format!("cannot read `{}`: {error}\nhelp: {help}", path.display())
}

fn argument(input: ParseStream) -> syn::Result<String> {
    let parts = strings(input)?;
    let [path] = parts
        .try_into()
        .map_err(|_| syn::Error::new(input.span(), EXPECTED_PATH))?;
    Ok(path)
}

fn strings(input: ParseStream) -> syn::Result<Vec<String>> {
    let mut strings = Vec::new();
    while !input.is_empty() {
        strings.push(string(input)?);
        input.parse::<Option<syn::Token![,]>>()?;
    }
    Ok(strings)
}

/// A string literal, or `concat!` or `env!` of such. Stable Rust will not expand those for us.
fn string(input: ParseStream) -> syn::Result<String> {
    if input.peek(syn::LitStr) {
        return Ok(input.parse::<syn::LitStr>()?.value());
    }
    let error = |message: &str| syn::Error::new(Span::call_site(), message);
    let call: syn::Macro = input.parse().map_err(|_| error(EXPECTED_PATH))?;
    let name = call
        .path
        .segments
        .last()
        .map(|segment| segment.ident.to_string());
    match (name.as_deref(), &call.parse_body_with(strings)?[..]) {
        (Some("concat"), parts) => Ok(parts.concat()),
        (Some("env"), [variable, ..]) => env::var(variable)
            .map_err(|_| error(&format!("the environment variable `{variable}` is not set"))),
        _ => Err(error(EXPECTED_PATH)),
    }
}
