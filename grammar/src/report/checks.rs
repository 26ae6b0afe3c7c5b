//! The stable names of the checks that need source text. The runtime names the others.

use jobgraph_runtime::graph;

macro_rules! checks {
    (own { $($own:ident => $name:literal,)* } shared { $($shared:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Check {
            $($own,)*
            $($shared,)*
        }

        const OWN_NAMES: &[&str] = &[$($name),*];

        impl Check {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$own => $name,)*
                    $(Self::$shared => graph::Check::$shared.name(),)*
                }
            }
        }
    };
}

checks! {
    own {
        InvalidEncoding => "invalid_encoding",
        UnexpectedToken => "unexpected_token",
        MissingSemicolon => "missing_semicolon",
        MissingComma => "missing_comma",
        MissingEquals => "missing_equals",
        MissingKeyword => "missing_keyword",
        MissingName => "missing_name",
        InvalidArrow => "invalid_arrow",
        UnclosedDelimiter => "unclosed_delimiter",
        KeywordAsName => "keyword_as_name",
        UnknownSetting => "unknown_setting",
        UnknownWarning => "unknown_warning",
        InvalidValue => "invalid_value",
        DuplicateSetting => "duplicate_setting",
        DuplicateJob => "duplicate_job",
        MacroOnly => "macro_only",
        MissingBody => "missing_body",
        MissingFunction => "missing_function",
        UnusedFunction => "unused_function",
        UnusedStream => "unused_stream",
        MissingEdge => "missing_edge",
        NoGraph => "no_graph",
        UnknownJob => "unknown_job",
        AmbiguousJob => "ambiguous_job",
        TooManyDiagnostics => "too_many_diagnostics",
    }
    // Checks shared with the runtime, for errors that are found before its builder is called.
    shared {
        ContradictoryEdge,
        DuplicateStream,
        DuplicateVertex,
        InvalidName,
        LimitExceeded,
        UnknownNumber,
        UnknownVertex,
    }
}

/// Every name that [`Diagnostic::name`](crate::Diagnostic::name) can return.
pub fn check_names() -> impl Iterator<Item = &'static str> {
    let graph_checks = graph::Check::ALL.iter().map(|check| check.name());
    OWN_NAMES.iter().copied().chain(graph_checks)
}
