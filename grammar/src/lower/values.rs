//! The values after `=`: numbers, sizes and names of groups.

use super::{Amount, Name};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::{listed, nearest, quoted};
use crate::syntax::{Value, ValueKind, spelled};
use jobgraph_runtime::graph::{Parallelism, Setting, is_valid_name};

/// The units of a size, in bytes, from the smallest.
pub(crate) const UNITS: [(&str, i128); 5] = [
    ("B", 1),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
];

/// Reads a value that stands alone, as on a command line.
pub(crate) fn constant(setting: Setting, text: &str) -> Result<Parallelism, Diagnostic> {
    let span = Span::new(0, text.len());
    match literal(setting, text).filter(|&amount| amount != Amount::Known(0)) {
        Some(Amount::Known(value)) => Ok(Parallelism::Fixed(value)),
        Some(Amount::Auto) => Ok(Parallelism::Auto),
        _ => Err(invalid(text, setting, span)),
    }
}

pub(super) fn amount(text: &str, setting: Setting, value: &Value) -> Result<Amount, Diagnostic> {
    let amount = match value.kind {
        ValueKind::Number { digits, unit } => scaled(setting, digits, unit),
        ValueKind::Name(name) => literal(setting, name.text),
        ValueKind::RunTime => Some(Amount::RunTime),
        ValueKind::Other => None,
    };
    amount.ok_or_else(|| advise(invalid(text, setting, value.span), text, setting, value))
}

pub(super) fn group<'a>(
    text: &str,
    setting: Setting,
    value: &Value<'a>,
) -> Result<Name<'a>, Diagnostic> {
    if let ValueKind::Name(name) = value.kind {
        return name.keyword_error().map_or(Ok(name), Err);
    }
    let key = setting.key().unwrap_or_default();
    let written = &text[value.span];
    let error = Diagnostic::new(
        Check::InvalidName,
        format!("expected a name for `{key}`, found {}", found(written)),
    )
    .label(value.span, "not a name");
    Err(match unquoted(written).filter(|name| is_valid_name(name)) {
        Some(name) => error.rewrite(value.span, &spelled(name)),
        None => error.advise("a name is a Rust identifier, such as `heavy`"),
    })
}

fn literal(setting: Setting, text: &str) -> Option<Amount> {
    if setting == Setting::Parallelism && text.eq_ignore_ascii_case("auto") {
        return Some(Amount::Auto);
    }
    let unit =
        text.trim_start_matches(|character: char| character.is_ascii_digit() || character == '_');
    let digits = &text[..text.len() - unit.len()];
    digits
        .starts_with(|first: char| first.is_ascii_digit())
        .then(|| scaled(setting, digits, unit.trim_start()))?
}

/// Applies the unit. Overflow saturates, so that the runtime reports its own limit.
fn scaled(setting: Setting, digits: &str, unit: &str) -> Option<Amount> {
    let factor = match setting {
        _ if unit.is_empty() => 1,
        Setting::BytesPerTask => {
            UNITS
                .into_iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(unit))?
                .1
        }
        _ => return None,
    };
    let value = digits.replace('_', "").parse().unwrap_or(i128::MAX);
    Some(Amount::Known(value.saturating_mul(factor)))
}

fn invalid(text: &str, setting: Setting, span: Span) -> Diagnostic {
    let key = setting.key().unwrap_or_default();
    let expected = match setting {
        Setting::Parallelism => "a positive integer or `auto`",
        Setting::BytesPerTask => "a size such as `16 MiB`",
        _ => "a positive integer",
    };
    Diagnostic::new(
        Check::InvalidValue,
        format!(
            "expected {expected} for `{key}`, found {}",
            found(&text[span])
        ),
    )
    .label(span, format!("expected {expected}"))
}

/// Describes a value. Expressions are not quoted, since macros and files space them differently.
fn found(written: &str) -> String {
    let is_plain = written
        .chars()
        .all(|c| c.is_alphanumeric() || " _".contains(c));
    if is_negative(written) {
        quoted(&written.replace(' ', ""))
    } else if is_plain || unquoted(written).is_some() || whole_part(written).is_some() {
        quoted(written)
    } else {
        "an expression".to_owned()
    }
}

fn advise(error: Diagnostic, text: &str, setting: Setting, value: &Value) -> Diagnostic {
    let (span, written) = (value.span, &text[value.span]);
    let takes_auto = setting == Setting::Parallelism;
    let is_size = setting == Setting::BytesPerTask;
    match value.kind {
        ValueKind::Number { digits, unit } if is_size => {
            let binary = UNITS.into_iter().find(|(name, _)| {
                unit.get(..1)
                    .is_some_and(|first| name[..1].eq_ignore_ascii_case(first))
            });
            let units = listed(UNITS.map(|(name, _)| name), "and");
            match binary {
                Some((name, _)) => error
                    .note(format!("the units are {units}"))
                    .rewrite(span, &format!("{digits} {name}")),
                None => error.advise(format!("the units are {units}")),
            }
        }
        ValueKind::Number { digits, unit } if unit.starts_with(['u', 'i']) => {
            error.rewrite(span, digits)
        }
        ValueKind::Number { .. } => error.advise("write decimal digits, without a unit"),
        ValueKind::Name(name) if takes_auto && nearest(name.text, ["auto"]).is_some() => {
            error.suggest(span, "auto")
        }
        ValueKind::Name(name) if name.text.eq_ignore_ascii_case("auto") => {
            error.advise("only `parallelism` can be `auto`")
        }
        ValueKind::Name(name) => error.advise(format!(
            "in `job_graph!`, a Rust value goes in braces, as in `{{ {} }}`",
            spelled(name.text)
        )),
        _ if written.starts_with('"') => {
            match unquoted(written).filter(|inner| literal(setting, inner).is_some()) {
                Some(inner) => error.advise("remove the quotes").edit(span, inner),
                None => error.advise("write a number, without quotes"),
            }
        }
        _ if is_negative(written) && takes_auto => {
            error.advise("write 1 or more, or `auto` to have it decided from the size of the input")
        }
        _ if is_negative(written) => error.advise("write 1 or more"),
        _ => match whole_part(written) {
            Some(_) if is_size => {
                error.advise("write a whole number of a smaller unit, as in `1536 KiB`")
            }
            Some(whole) => error
                .advise(format!("write a whole number, such as `{whole}`"))
                .edit(span, whole.to_string()),
            None => {
                error.advise("in `job_graph!`, Rust code goes in braces, as in `{ cores * 2 }`")
            }
        },
    }
}

fn unquoted(written: &str) -> Option<&str> {
    written.strip_prefix('"')?.strip_suffix('"')
}

fn is_negative(written: &str) -> bool {
    let magnitude = written.strip_prefix('-').map(str::trim_start);
    magnitude.is_some_and(|digits| digits.parse::<u128>().is_ok())
}

/// The least valid integer at or near a decimal fraction.
fn whole_part(written: &str) -> Option<u64> {
    let (whole, _) = written.split_once('.')?;
    Some(whole.parse::<u64>().ok()?.max(1))
}
