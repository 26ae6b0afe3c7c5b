//! Resolves a list of settings.

use super::keys::{Key, Owner};
use super::{Choice, Name, Settings, Stated, values};
use crate::report::{Check, Diagnostic, Diagnostics};
use crate::span::Span;
use crate::spelling::{listed, nearest, quoted};
use crate::syntax::{Form, List, Setting, first_token};
use jobgraph_runtime::graph::{Routing, Warning};
use std::collections::BTreeSet;

pub(super) fn resolve<'a>(
    text: &str,
    owner: Owner,
    list: List<'a>,
    diagnostics: &mut Diagnostics,
) -> Settings<'a> {
    let mut settings = Settings {
        stated: Vec::with_capacity(list.settings.len()),
        brackets: list.span,
        has_errors: list.has_errors,
    };
    let mut previous_end = 0;
    for setting in &list.settings {
        // The span to remove includes the preceding comma.
        let removal = Span::new(previous_end, setting.span.end);
        previous_end = setting.span.end;
        if diagnostics.is_full() {
            settings.has_errors = true;
            break;
        }
        let result = stated(text, owner, setting).and_then(|stated| {
            match settings
                .stated
                .iter()
                .find(|first| is_same_kind(&first.choice, &stated.choice))
            {
                Some(first) => Err(repeated(text, first, &stated, removal)),
                None => Ok(stated),
            }
        });
        match result {
            Ok(stated) => settings.stated.push(stated),
            Err(error) => {
                diagnostics.push(error);
                settings.has_errors = true;
            }
        }
    }
    settings
}

fn stated<'a>(text: &str, owner: Owner, setting: &Setting<'a>) -> Result<Stated<'a>, Diagnostic> {
    let key = owner
        .key(setting.key.text)
        .ok_or_else(|| unknown(text, owner, setting))?;
    let choice = match (key, &setting.form) {
        (Key::Number(number), Form::Assign(value)) => {
            Choice::Number(number, values::amount(text, number, value)?)
        }
        (Key::Group(group), Form::Assign(value)) => {
            Choice::Group(group, values::group(text, group, value)?)
        }
        (
            Key::Allow,
            Form::Call {
                names: Some(names), ..
            },
        ) => {
            let warnings: Result<BTreeSet<_>, _> = names.iter().copied().map(warning).collect();
            Choice::Allow(Vec::from_iter(warnings?))
        }
        (Key::Pattern(pattern), Form::Bare) => Choice::Pattern(pattern),
        (Key::Exchange(exchange), Form::Bare) => Choice::Exchange(exchange),
        (Key::Routing(routing), Form::Bare) => Choice::Routing(routing, None),
        (
            Key::Routing(routing @ (Routing::Hash | Routing::Custom)),
            &Form::Call {
                code: Some(code), ..
            },
        ) => Choice::Routing(routing, Some(code)),
        (
            Key::Select,
            &Form::Call {
                code: Some(code), ..
            },
        ) => Choice::Select(code),
        (Key::As, &Form::Rename(name)) => {
            name.keyword_error().map_or(Ok(Choice::Stream(name)), Err)?
        }
        _ => return Err(malformed(text, key, setting)),
    };
    let value = match &setting.form {
        Form::Assign(value) => value.span,
        Form::Rename(name) => name.span,
        _ => setting.key.span,
    };
    Ok(Stated {
        choice,
        span: setting.span,
        key: setting.key.span,
        value,
    })
}

fn unknown(text: &str, owner: Owner, setting: &Setting) -> Diagnostic {
    let error = owner.unknown_setting(setting.key);
    let instead = match (&setting.form, owner) {
        // `exchange = blocking`
        (Form::Assign(value), Owner::Edge) => owner.key(&text[value.span]).map(Key::example),
        (Form::Bare, Owner::Job | Owner::Vertex)
            if setting.key.text.eq_ignore_ascii_case("auto") =>
        {
            Some("parallelism = auto".to_owned())
        }
        _ => None,
    };
    match instead {
        Some(instead) => error.without_fix().rewrite(setting.span, &instead),
        None => error,
    }
}

/// A known key, followed by the wrong thing.
fn malformed(text: &str, key: Key, setting: &Setting) -> Diagnostic {
    let word = key.word();
    let rest = Span::new(setting.key.span.end, setting.span.end);
    let takes_value = matches!(key, Key::Number(_) | Key::Group(_));
    let is_keyword = matches!(key, Key::Pattern(_) | Key::Exchange(_) | Key::Routing(_));
    let takes_function = matches!(
        key,
        Key::Select | Key::Routing(Routing::Hash | Routing::Custom)
    );
    let at_setting =
        |check, message: String, label| Diagnostic::new(check, message).label(setting.span, label);
    let example = format!("write it as in `{}`", key.example());
    match setting.form {
        Form::Juxtaposed(value) if takes_value => {
            Diagnostic::new(Check::MissingEquals, format!("expected `=` after `{word}`"))
                .label(first_token(text, value), "expected `=` before this")
                .advise("add `=`")
                .edit(setting.key.span.after(), " =")
        }
        Form::Call {
            code: Some(value), ..
        } if takes_value => at_setting(
            Check::MissingEquals,
            format!("expected `=` after `{word}`"),
            "not a function",
        )
        .advise(example)
        .edit(rest, format!(" = {}", &text[value])),
        Form::Juxtaposed(next) if is_keyword => {
            let token = first_token(text, next);
            Diagnostic::new(
                Check::MissingComma,
                format!("expected `,` or `]`, found {}", quoted(&text[token])),
            )
            .label(token, "expected `,` or `]`")
            .separate(text, next)
        }
        Form::Call { .. } if is_keyword && !takes_function => at_setting(
            Check::UnusedFunction,
            format!("`{word}` takes no function"),
            "has a function",
        )
        .advise(format!(
            "write `{word}`; only `hash`, `custom` and `select` take one"
        ))
        .edit(rest, ""),
        _ if takes_function => {
            let parameters = if key == Key::Routing(Routing::Custom) {
                "record, n"
            } else {
                "record"
            };
            at_setting(
                Check::MissingFunction,
                format!("expected a function in parentheses after `{word}`"),
                "has no function",
            )
            .advise(format!("write it as in `{word}(|{parameters}| ..)`"))
        }
        _ if is_keyword => at_setting(
            Check::InvalidValue,
            format!("`{word}` takes no value"),
            "has a value",
        )
        .advise(example),
        _ => {
            let (check, expected) = match key {
                Key::As => (Check::MissingName, "a name"),
                Key::Allow => (Check::InvalidValue, "names of warnings in parentheses"),
                _ => (Check::InvalidValue, "`=` and a value"),
            };
            at_setting(
                check,
                format!("expected {expected} after `{word}`"),
                "incomplete",
            )
            .advise(example)
        }
    }
}

fn warning(name: Name) -> Result<Warning, Diagnostic> {
    let names = Warning::ALL.iter().map(|warning| warning.name());
    let found = Warning::ALL
        .iter()
        .find(|warning| warning.name().eq_ignore_ascii_case(name.text));
    found.copied().ok_or_else(|| {
        let error = Diagnostic::new(
            Check::UnknownWarning,
            format!("unknown warning {}", quoted(name.text)),
        )
        .label(name.span, "not a warning");
        match nearest(name.text, names.clone()) {
            Some(meant) => error.suggest(name.span, meant),
            None => error.advise(format!(
                "the warnings are {}; an error cannot be allowed",
                listed(names, "and")
            )),
        }
    })
}

/// Whether one list cannot have both.
fn is_same_kind(first: &Choice, second: &Choice) -> bool {
    std::mem::discriminant(first) == std::mem::discriminant(second)
        && first.setting() == second.setting()
}

fn repeated(text: &str, first: &Stated, second: &Stated, removal: Span) -> Diagnostic {
    let [one, other] = [first, second].map(|stated| text[stated.key].to_lowercase());
    let error = if one == other {
        Diagnostic::new(Check::DuplicateSetting, format!("`{one}` is stated twice"))
            .label(second.key, "stated again here")
            .label(first.key, "first stated here")
    } else {
        Diagnostic::new(
            Check::ContradictoryEdge,
            format!("an edge cannot be both `{one}` and `{other}`"),
        )
        .label(second.key, format!("contradicts `{one}`"))
        .label(first.key, format!("the edge is `{one}`"))
    };
    error.advise("remove one of them").edit(removal, "")
}
