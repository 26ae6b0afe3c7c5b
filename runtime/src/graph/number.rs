use std::num::NonZero;

/// A number in a setting, as written. Any integer converts to it; the checks judge its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// This value.
    Known(i128),
    /// A value that only the running program knows. The checks that need it are skipped.
    Unknown,
}

/// A `parallelism` setting, as written. Any integer converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parallelism {
    /// This many subtasks.
    Fixed(i128),
    /// Decided while the job runs, from the size of the input.
    Auto,
    /// A fixed number that only the running program knows. The checks that need it are skipped.
    Unknown,
}

impl Number {
    /// The value, if it is known and within `1..=limit`.
    pub(crate) fn within<T: TryFrom<i128> + Into<i128>>(self, limit: T) -> Option<T> {
        match self {
            Self::Known(value) if (1..=limit.into()).contains(&value) => value.try_into().ok(),
            _ => None,
        }
    }
}

impl Parallelism {
    /// The number of subtasks, unless it is `auto`.
    pub(crate) fn number(self) -> Option<Number> {
        match self {
            Self::Fixed(value) => Some(Number::Known(value)),
            Self::Unknown => Some(Number::Unknown),
            Self::Auto => None,
        }
    }
}

impl<T: Into<Number>> From<T> for Parallelism {
    fn from(number: T) -> Self {
        match number.into() {
            Number::Known(value) => Self::Fixed(value),
            Number::Unknown => Self::Unknown,
        }
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Number {
            fn from(value: $integer) -> Self {
                Self::Known(i128::try_from(value).unwrap_or(i128::MAX))
            }
        }

        impl From<&$integer> for Number {
            fn from(value: &$integer) -> Self {
                Self::from(*value)
            }
        }

        impl From<NonZero<$integer>> for Number {
            fn from(value: NonZero<$integer>) -> Self {
                Self::from(value.get())
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
