//! `include_job_graph!`: a shape from a `.jg` file.

use crate::printed::Printed;
use crate::{report, shape};
use jobgraph_grammar::lower::{self, Dialect, Span as TextSpan};
use jobgraph_grammar::{Diagnostic, MAX_SOURCE_BYTES, Options, Source};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use syn::parse::{ParseStream, Parser};

const EXPECTED_PATH: &str =
    "expected the path of a `.jg` file, as in `include_job_graph!(\"etl.jg\")`";

pub fn expand(root: &impl ToTokens, tokens: TokenStream) -> TokenStream {
    let printed = Printed::new(tokens.clone());
    let place = printed.ends(printed.span());
    let written = match argument.parse2(tokens) {
        Ok(written) => written,
        Err(error) => return report::error(&error.to_string(), place),
    };
    // As for `include_str!`. An editor may not say which file it expands.
    let invoking_file = place.0.unwrap().local_file();
    let folder = invoking_file.and_then(|file| Some(file.parent()?.to_owned()));
    let path = folder
        .or_else(package_folder)
        .unwrap_or_default()
        .join(&written);
    let (absolute, bytes) = match read(&path) {
        Ok(file) => file,
        Err(error) => return report::error(&unreadable(&written, &path, &error), place),
    };
    let graph = graph(root, &path, bytes, place);
    quote_spanned! {Span::mixed_site()=>
        {
            // Makes Cargo rebuild the crate when the file changes.
            const _: &[::core::primitive::u8] = ::core::include_bytes!(#absolute);
            #graph
        }
    }
}

fn graph(root: &impl ToTokens, path: &Path, bytes: Vec<u8>, place: (Span, Span)) -> TokenStream {
    let errors = |diagnostics: &[Diagnostic]| {
        let errors = diagnostics
            .iter()
            .map(|error| report::error(&describe(error), place));
        quote_spanned!(Span::mixed_site()=> #(let __invalid = #errors;)* __invalid)
    };
    let parsed = Source::from_bytes(path.display().to_string(), bytes)
        .and_then(|source| Ok((source.parse(&Options::new())?, source)));
    let (parsed, source) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return errors(error.diagnostics()),
    };
    let warnings = parsed
        .warnings
        .iter()
        .map(|warning| report::warning(warning.name(), &describe(warning), place));
    let whole = TextSpan::new(0, source.text().len());
    let analysis = lower::analyze(source.text(), whole, Dialect::File, &Options::new());
    let shape = shape::expand(root, &analysis.model, &Printed::default());
    quote_spanned!(Span::mixed_site()=> #(#warnings)* #shape)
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

/// The absolute path of a file, and its contents up to one byte past the size limit.
fn read(path: &Path) -> io::Result<(String, Vec<u8>)> {
    let mut bytes = Vec::new();
    fs::File::open(path)?
        .take(MAX_SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok((std::path::absolute(path)?.display().to_string(), bytes))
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

fn package_folder() -> Option<PathBuf> {
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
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
