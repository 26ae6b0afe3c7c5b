//! Lists of settings.

use super::node::{Children, Node, Rule};
use super::words::first_token;
use super::{Form, List, Name, Reader, Setting, Value, ValueKind, Vocabulary};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::quoted;

impl<'a> Reader<'a> {
    pub(super) fn list(&mut self, keys: Vocabulary, node: Option<Node<'a>>) -> List<'a> {
        let mut list = List::default();
        let Some(node) = node else { return list };
        let span = node.span();
        list.span = Some(span);
        if node
            .children()
            .next_back()
            .is_none_or(|last| last.rule() != Rule::close)
        {
            self.unclosed(span, "]");
            list.has_errors = true;
            return list;
        }
        let mut follows_setting = false;
        for part in node.children() {
            match part.rule() {
                Rule::setting => {
                    follows_setting = part.children().next().is_some();
                    match self.setting(keys, &part) {
                        Some(setting) => {
                            self.count_words(&setting);
                            list.settings.push(setting);
                        }
                        None => list.has_errors |= follows_setting,
                    }
                }
                Rule::comma if !follows_setting => {
                    let error = self.unexpected(Check::UnexpectedToken, "a setting", part.span());
                    self.diagnostics
                        .push(error.advise("remove it").edit(part.span(), ""));
                }
                Rule::comma if part.text() != "," => {
                    let error = self.unexpected(Check::MissingComma, "`,`", part.span());
                    self.diagnostics.push(error.rewrite(part.span(), ","));
                }
                _ => {}
            }
        }
        list
    }

    /// Returns nothing for an empty place between commas, or after reporting a mistake.
    fn setting(&mut self, keys: Vocabulary, node: &Node<'a>) -> Option<Setting<'a>> {
        let mut parts = node.children();
        let first = parts.next()?;
        let (key, form) = match first.rule() {
            Rule::name => (Name::new(&first), self.form(&first, &mut parts)),
            Rule::rename => {
                let mut words = first.children().map(|word| Name::new(&word));
                (words.next()?, words.next().map(Form::Rename))
            }
            _ => {
                let error = self.unexpected(Check::UnexpectedToken, "a setting", first.span());
                let help = "a setting starts with its name, as in `parallelism = 4` or `blocking`";
                self.diagnostics.push(error.advise(help));
                return None;
            }
        };
        self.mention(keys, key);
        let mut form = form?;
        self.mention_values(key, &form);
        if let Some(excess) = parts.eat(Rule::excess) {
            if !matches!(form, Form::Bare) {
                self.diagnostics.push(self.missing_comma(excess.span()));
                return None;
            }
            form = Form::Juxtaposed(excess.span());
        }
        Some(Setting {
            span: node.span(),
            key,
            form,
        })
    }

    fn mention_values(&mut self, key: Name, form: &Form<'a>) {
        let is = |word| key.text.eq_ignore_ascii_case(word);
        match form {
            Form::Assign(Value {
                kind: ValueKind::Name(name),
                ..
            }) if is("parallelism") => self.mention(Vocabulary::Parallelisms, *name),
            Form::Call {
                names: Some(names), ..
            } if is("allow") => {
                for &name in names {
                    self.mention(Vocabulary::Warnings, name);
                }
            }
            _ => {}
        }
    }

    fn form(&mut self, key: &Node, parts: &mut Children<'a>) -> Option<Form<'a>> {
        if let Some(arguments) = parts.eat(Rule::arguments) {
            return self.call(&arguments);
        }
        let Some(equals) = parts.eat(Rule::equals) else {
            return Some(Form::Bare);
        };
        let Some(value) = value(parts) else {
            let message = format!("expected a value for {}", quoted(key.text()));
            let error = Diagnostic::new(Check::InvalidValue, message)
                .label(equals.span(), "nothing follows")
                .advise("write the value, or remove the setting");
            self.diagnostics.push(error);
            return None;
        };
        self.check_equals(&equals);
        Some(Form::Assign(value))
    }

    fn call(&mut self, arguments: &Node<'a>) -> Option<Form<'a>> {
        let mut parts = arguments.children();

        let names = parts.eat(Rule::names);
        let code = parts.eat(Rule::function).or(names.clone());
        if parts.eat(Rule::close_paren).is_none() {
            self.unclosed(arguments.span(), ")");
            return None;
        }
        Some(Form::Call {
            code: code.map(|code| code.span()),
            names: names.map(|names| names.children().map(|name| Name::new(&name)).collect()),
        })
    }

    fn missing_comma(&self, excess: Span) -> Diagnostic {
        let error = self.unexpected(Check::MissingComma, "`,` or `]`", excess);
        error.separate(self.text, excess)
    }

    fn unclosed(&mut self, span: Span, closer: &str) {
        let opener = first_token(self.text, span);
        let message = format!("this `{}` is never closed", &self.text[opener]);
        let error = Diagnostic::new(Check::UnclosedDelimiter, message)
            .label(opener, "opened here")
            .advise(format!("close it with `{closer}`"));
        self.diagnostics.push(error.edit(span.after(), closer));
    }
}

impl Diagnostic {
    /// Advises a comma before `next`, if a setting can start there.
    pub(crate) fn separate(self, text: &str, next: Span) -> Self {
        let error = self.advise("separate settings with commas");
        if text[next].starts_with(char::is_alphabetic) {
            let end = text[..next.start].trim_end_matches([' ', '\t']).len();
            error.edit(Span::new(end, end), ",")
        } else {
            error
        }
    }
}

fn value<'a>(parts: &mut Children<'a>) -> Option<Value<'a>> {
    let node = parts.next()?;
    let mut span = node.span();
    let kind = match node.rule() {
        Rule::number => {
            let text = node.text();
            let is_digit = |character: char| character.is_ascii_digit() || character == '_';
            let (digits, suffix) = text.split_at(text.find(|c| !is_digit(c)).unwrap_or(text.len()));
            let unit = parts.eat(Rule::unit);
            span = span.to(unit.as_ref().map_or(span, Node::span));
            match unit {
                None => ValueKind::Number {
                    digits,
                    unit: suffix,
                },
                Some(unit) if suffix.is_empty() => ValueKind::Number {
                    digits,
                    unit: unit.text(),
                },
                Some(_) => ValueKind::Other,
            }
        }
        Rule::name => ValueKind::Name(Name::new(&node)),
        Rule::run_time => ValueKind::RunTime,
        _ => ValueKind::Other,
    };
    Some(Value { span, kind })
}
