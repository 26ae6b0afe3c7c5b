//! The keys of settings, and which of them a job, a vertex or an edge accepts.

use super::Name;
use crate::report::{Check, Diagnostic};
use crate::spelling::{listed, nearest, quoted};
use jobgraph_runtime::graph::{Exchange, Pattern, Routing, Setting};

/// What a list of settings belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Job,
    Vertex,
    Edge,
}

/// The first word of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Number(Setting),
    Group(Setting),
    Allow,
    Pattern(Pattern),
    Exchange(Exchange),
    Routing(Routing),
    Select,
    As,
}

/// Terms from Flink and similar systems, with our word for each. `nearest` would miss them.
const SYNONYMS: [(&str, &str); 9] = [
    ("batch", "blocking"),
    ("co_location_group", "colocate"),
    ("key_by", "hash"),
    ("keyby", "hash"),
    ("pipelined_bounded", "pipelined"),
    ("round_robin", "rebalance"),
    ("shuffle", "rebalance"),
    ("slot_sharing_group", "slot_group"),
    ("threads", "parallelism"),
];

impl Key {
    pub fn word(self) -> &'static str {
        match self {
            Self::Number(setting) | Self::Group(setting) => setting.key().unwrap_or_default(),
            Self::Allow => "allow",
            Self::Pattern(pattern) => pattern.keyword(),
            Self::Exchange(exchange) => exchange.keyword(),
            Self::Routing(routing) => routing.keyword(),
            Self::Select => "select",
            Self::As => "as",
        }
    }

    /// The setting, written correctly.
    pub fn example(self) -> String {
        let rest = match self {
            Self::Number(Setting::BytesPerTask) => " = 16 MiB",
            Self::Number(_) => " = 4",
            Self::Group(_) => " = heavy",
            Self::Allow => "(implicit_serial)",
            Self::Select => "(|record| ..)",
            Self::As => " left",
            Self::Pattern(_) | Self::Exchange(_) | Self::Routing(_) => "",
        };
        format!("{}{rest}", self.word())
    }
}

impl Owner {
    pub fn key(self, word: &str) -> Option<Key> {
        self.keys()
            .find(|key| key.word().eq_ignore_ascii_case(word))
    }

    pub fn unknown_setting(self, word: Name) -> Diagnostic {
        let owners = [Self::Vertex, Self::Job, Self::Edge];
        if let Some((other, key)) = owners
            .into_iter()
            .find_map(|other| Some((other, other.key(word.text)?)))
        {
            let message = format!("`{}` is not a setting of {}", key.word(), self.noun());
            return Diagnostic::new(Check::UnknownSetting, message)
                .label(word.span, format!("a setting of {}", other.noun()))
                .advise(format!(
                    "move it to {}, as in `{}`",
                    other.noun(),
                    other.example(key)
                ));
        }
        let message = format!("unknown setting {} for {}", quoted(word.text), self.noun());
        let error =
            Diagnostic::new(Check::UnknownSetting, message).label(word.span, "unknown setting");
        match self.meant(word.text) {
            Some(meant) => error.suggest(word.span, meant),
            None => error.advise(format!(
                "{} takes {}",
                self.noun(),
                listed(self.keys().map(Key::word), "and")
            )),
        }
    }

    fn meant(self, word: &str) -> Option<&'static str> {
        let word = word.to_lowercase();
        let synonym = SYNONYMS.into_iter().find(|&(synonym, _)| synonym == word);
        let synonym = synonym
            .map(|(_, ours)| ours)
            .filter(|ours| self.key(ours).is_some());
        let abbreviated = || {
            self.keys()
                .map(Key::word)
                .find(|key| word.len() >= 3 && key.starts_with(&word))
        };
        synonym
            .or_else(|| nearest(&word, self.keys().map(Key::word)))
            .or_else(abbreviated)
    }

    fn keys(self) -> impl Iterator<Item = Key> {
        use Setting::{
            BytesPerTask, Colocate, MaxParallelism, MinParallelism, Parallelism, SlotGroup, Slots,
        };
        let own: &[Key] = match self {
            Self::Job => &[
                Key::Number(Parallelism),
                Key::Number(Slots),
                Key::Number(BytesPerTask),
                Key::Allow,
            ],
            Self::Vertex => &[
                Key::Number(Parallelism),
                Key::Number(MinParallelism),
                Key::Number(MaxParallelism),
                Key::Group(SlotGroup),
                Key::Group(Colocate),
                Key::Allow,
            ],
            Self::Edge => &[Key::Select, Key::As, Key::Allow],
        };
        let patterns = Pattern::ALL.iter().copied().map(Key::Pattern);
        let exchanges = Exchange::ALL.iter().copied().map(Key::Exchange);
        let routings = Routing::ALL.iter().copied().map(Key::Routing);
        let keywords = (self == Self::Edge).then(|| patterns.chain(exchanges).chain(routings));
        keywords.into_iter().flatten().chain(own.iter().copied())
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Job => "the job",
            Self::Vertex => "a vertex",
            Self::Edge => "an edge",
        }
    }

    fn example(self, key: Key) -> String {
        let setting = key.example();
        match self {
            Self::Job => format!("job NAME [{setting}];"),
            Self::Vertex => format!("vertex A [{setting}];"),
            Self::Edge => format!("A -[{setting}]-> B;"),
        }
    }
}
