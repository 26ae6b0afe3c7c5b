//! The usual conversions for a whole batch. Each gives `None` unless all its values are in range.

use arrow_array::StringArray;
use arrow_buffer::{OffsetBuffer, ScalarBuffer};

/// 0001-01-01 and 9999-12-31, in days since 1970.
const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;

/// Both operands are exact in an `f64`, so the quotient is rounded as parsing would round.
pub(super) fn short_decimals(digits: &[i128], scale: u8) -> Option<ScalarBuffer<f64>> {
    let is_exact = |all, digits: &i128| all & (digits.wrapping_add(1 << 53) >> 54 == 0);
    (scale <= 22 && digits.iter().fold(true, is_exact)).then(|| {
        let unit = 10_u128.pow(scale.into()) as f64;
        digits
            .iter()
            .map(|&digits| digits as i64 as f64 / unit)
            .collect()
    })
}

/// Days since 1970 as `2026-01-31`, several times faster than through chrono.
pub(super) fn short_dates(days: &[i32]) -> Option<StringArray> {
    let mut text = vec![[0; 10]; days.len()];
    for (text, day) in text.iter_mut().zip(days) {
        *text = (FIRST_DAY..=LAST_DAY).contains(day).then(|| date(*day))?;
    }
    let offsets = OffsetBuffer::from_repeated_length(10, days.len());
    StringArray::try_new(offsets, text.into_flattened().into(), None).ok()
}

/// Neri and Schneider's method, whose years start in March.
#[inline]
fn date(days: i32) -> [u8; 10] {
    let quarters = 4 * (days + 719_468) as u32 + 3;
    let (century, quarters) = (quarters / 146_097, (quarters % 146_097) | 3);
    let (year, day) = (100 * century + quarters / 1_461, quarters % 1_461 / 4);
    let (month, day) = ((5 * day + 461) / 153, (5 * day + 461) % 153 / 5 + 1);
    let (year, month) = if month > 12 {
        (year + 1, month - 12)
    } else {
        (year, month)
    };
    let pair = |number: u32| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
    let ([a, b], [c, d], [e, f], [g, h]) =
        (pair(year / 100), pair(year % 100), pair(month), pair(day));
    [a, b, c, d, b'-', e, f, b'-', g, h]
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDate;

    use super::*;

    #[test]
    fn dates_are_those_of_chrono() {
        let days = (FIRST_DAY..LAST_DAY)
            .step_by(97)
            .chain(-30_000..50_000)
            .chain([LAST_DAY]);
        let days = Vec::from_iter(days);
        for (day, text) in days.iter().zip(&short_dates(&days).unwrap()) {
            assert_eq!(
                text.unwrap(),
                NaiveDate::from_epoch_days(*day).unwrap().to_string()
            );
        }
        assert!(short_dates(&[0, LAST_DAY + 1]).is_none());
    }

    #[test]
    fn decimals_are_short_only_while_they_are_exact() {
        let largest = (1 << 53) - 1;
        let short = short_decimals(&[-29, largest], 2).unwrap();
        assert_eq!(short[..], [-0.29, "90071992547409.91".parse().unwrap()]);
        for long in [largest + 2, -largest - 2, i128::MAX, i128::MIN] {
            assert!(short_decimals(&[0, long], 2).is_none());
        }
    }
}
