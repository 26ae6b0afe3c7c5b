//! Matches the names of columns to the fields of a struct.

use serde::de::DeserializeOwned;

use super::aliases::are_aliases;
use super::bad_record::excerpt;
use super::shape::Shape;
use crate::base::BoxError;

/// The columns that the struct `T` is read from, in the order of its fields: each as its index and
/// the field's name. `None` if `T` is no struct, or does not tell its fields.
///
/// Names match as in CSV, whatever their letter case, spaces and punctuation. It is an error if none
/// does, if a column fits two fields, or if two columns fit one.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Sale { item: String, unit_price: u32 }
///
/// let columns = jobgraph::source::match_columns::<Sale>(&["Unit Price", "Shop", "Item"])?;
/// assert_eq!(columns.unwrap(), [(2, "item"), (0, "unit_price")]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub fn match_columns<T: DeserializeOwned>(
    columns: &[&str],
) -> Result<Option<Vec<(usize, &'static str)>>, BoxError> {
    let Shape::Struct(fields @ [_, ..]) = Shape::of::<T>() else {
        return Ok(None);
    };
    let matches = columns_of(fields, &spell_as_fields::<T>(columns, fields)?);
    // A struct lists the aliases of a field beside it.
    if let Some(pair) = (matches.windows(2)).find(|pair| are_aliases::<T>(pair[0].1, pair[1].1)) {
        let [first, second] = [pair[0].0, pair[1].0].map(|index| excerpt(columns[index]));
        return Err(format!("the columns `{first}` and `{second}` fit the same field").into());
    }
    if matches.is_empty() {
        let (fields, columns) = (fields.join("`, `"), excerpt(&columns.join(", ")));
        return Err(format!("the file has none of the fields `{fields}`, but `{columns}`").into());
    }
    Ok(Some(matches))
}

/// The index and the name of each column that is spelled as a field, in the order of the fields.
pub(super) fn columns_of(fields: &[&'static str], names: &[&str]) -> Vec<(usize, &'static str)> {
    let columns = |&field| {
        let named = (0..names.len()).filter(move |&index| names[index] == field);
        named.map(move |index| (index, field))
    };
    fields.iter().flat_map(columns).collect()
}

/// The columns, each spelled as its field is, if it has one.
pub(super) fn spell_as_fields<'c, T: DeserializeOwned>(
    columns: &[&'c str],
    fields: &[&'static str],
) -> Result<Vec<&'c str>, String> {
    let mut names = columns.to_vec();
    let keys: Vec<String> = fields.iter().map(|field| key(field)).collect();
    for name in names.iter_mut().filter(|name| !fields.contains(name)) {
        let key = key(name);
        let similar = fields
            .iter()
            .zip(&keys)
            .filter(|(field, other)| **other == key && !columns.contains(field));
        let mut similar = similar.map(|(field, _)| *field);
        let Some(field) = similar.next() else {
            continue;
        };
        if let Some(other) = similar.find(|other| !are_aliases::<T>(field, other)) {
            return Err(format!(
                "the column `{}` fits both `{field}` and `{other}`; give it the exact name of one",
                excerpt(name)
            ));
        }
        *name = field;
    }
    Ok(names)
}

/// What is left of a name without its case, spaces and punctuation, or all of it if nothing would be.
pub(super) fn key(name: &str) -> String {
    let letters = name.chars().filter(|letter| letter.is_alphanumeric());
    let key: String = letters.flat_map(char::to_lowercase).collect();
    if key.is_empty() { name.to_owned() } else { key }
}
