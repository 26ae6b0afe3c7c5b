//! Suggestions for misspelt words, and words quoted in messages. Not part of the API.

use std::fmt::Display;

/// Longer words are neither compared letter by letter nor quoted in full.
const LONGEST_WORD: usize = 64;

/// The candidate that `word` most likely misspells. Letter case is ignored.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase();
    let length = word.chars().count();
    let tolerance = (length / 3).max(1).min(length.saturating_sub(1));
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The user's text in backticks, on one line and of a readable length.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text
        .chars()
        .take_while(|character| !character.is_control())
        .take(LONGEST_WORD)
        .collect();
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    format!("`{shown}{ellipsis}`")
}

/// Words in backticks, with commas between them and `conjunction` before the last.
pub(crate) fn listed(words: impl IntoIterator<Item: Display>, conjunction: &str) -> String {
    let mut words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() {
        last
    } else {
        format!("{} {conjunction} {last}", words.join(", "))
    }
}
