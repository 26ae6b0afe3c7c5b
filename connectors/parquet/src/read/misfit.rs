//! Why a row does not make a record.

use std::fmt::Display;

use serde::de;

/// One pointer wide, because every value's `Result` may hold it.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.reason)]
pub(super) struct Misfit(pub(super) Box<Details>);

#[derive(Debug)]
pub(super) struct Details {
    /// The way to the value at fault, such as `.items[2].id`.
    pub(super) path: String,
    pub(super) reason: String,
    /// Whether the file's columns are to blame, and so every row would fail.
    pub(super) is_about_columns: bool,
}

impl Misfit {
    pub(super) fn about_columns(reason: impl Display) -> Self {
        let mut misfit: Self = de::Error::custom(reason);
        misfit.0.is_about_columns = true;
        misfit
    }

    #[cold]
    pub(super) fn in_field(mut self, name: &str) -> Self {
        self.0.path.insert_str(0, &format!(".{name}"));
        self
    }

    #[cold]
    pub(super) fn in_element(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }
}

impl de::Error for Misfit {
    #[cold]
    fn custom<T: Display>(reason: T) -> Self {
        Misfit(Box::new(Details {
            path: String::new(),
            reason: reason.to_string(),
            is_about_columns: false,
        }))
    }

    fn missing_field(field: &'static str) -> Self {
        Misfit::about_columns(format_args!("missing column `{field}`"))
    }
}
