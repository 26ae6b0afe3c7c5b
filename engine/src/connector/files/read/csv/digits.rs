//! Reads a number of up to eight characters as one word, without a branch for each.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const ZEROS: u64 = ONES * b'0' as u64;

/// The value of up to eight digits.
#[inline(always)]
pub(super) fn short_integer(text: &[u8]) -> Option<u32> {
    value(word(text)?)
}

/// Reads a number such as `12.50`. The digits and their power of ten are exact in an `f64`, so the
/// quotient is rounded just as `parse` rounds.
#[inline(always)]
pub(super) fn short_decimal(text: &[u8]) -> Option<f64> {
    /// By the place of the point in the word, or 8 without one.
    const DIVISORS: [f64; 9] = [1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1e0, 1e0];
    let word = word(text)?;
    let points = word ^ (ONES * u64::from(b'.' ^ b'0'));
    let points = points.wrapping_sub(ONES) & !points & (ONES << 7);
    let place = points.trailing_zeros() / 8;
    // What is before the first point moves up into its place.
    let through = if points == 0 {
        0
    } else {
        points ^ (points - 1)
    };
    let digits = value((word & !through) | (word << 8 & through))?;
    (place != 7).then(|| f64::from(digits) / DIVISORS[place as usize])
}

/// The text with each digit as its value, in the upper bytes.
#[inline(always)]
fn word(text: &[u8]) -> Option<u64> {
    let length = text.len();
    let bytes = match (text.first_chunk(), text.last_chunk()) {
        _ if length == 0 || length > 8 => return None,
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            first | last << (8 * (length - 4))
        }
        _ => {
            let at = |index: usize| u64::from(text[index]) << (8 * index);
            at(0) | at(length / 2) | at(length - 1)
        }
    };
    Some((bytes ^ ZEROS) << (8 * (8 - length)))
}

/// The number in a word, if each byte is below 10. Neighbours are summed in pairs, fours and eights.
#[inline(always)]
fn value(word: u64) -> Option<u32> {
    if (word | word.wrapping_add(6 * ONES)) & (0xF0 * ONES) != 0 {
        return None;
    }
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_are_read_as_parse_reads_them() {
        let (mut random, alphabet) = (
            fastrand::Rng::with_seed(1),
            "01234567890123456789..-+e/: \0é",
        );
        let alphabet = Vec::from_iter(alphabet.chars());
        for _ in 0..200_000 {
            let length = random.usize(..10);
            let text: String = (0..length)
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            let is_short =
                |also| text.len() <= 8 && text.chars().all(|it| it.is_ascii_digit() || it == also);
            let integer = text.parse().ok().filter(|_| is_short('0'));
            assert_eq!(short_integer(text.as_bytes()), integer, "{text:?}");
            let decimal = text
                .parse()
                .ok()
                .filter(|_| is_short('.') && !text.ends_with('.'));
            assert_eq!(short_decimal(text.as_bytes()), decimal, "{text:?}");
        }
    }
}
