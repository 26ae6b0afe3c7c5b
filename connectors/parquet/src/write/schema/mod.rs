//! The columns that a type is written to.

mod probe;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_arrow::schema::{SchemaLike, TracingOptions};

use super::ColumnType;

#[derive(Clone, Debug)]
pub(super) struct Columns {
    pub(super) schema: SchemaRef,
    /// The record is no struct or tuple, and fills the one column `value`.
    pub(super) is_one_value: bool,
}

/// Why a type cannot be written.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Unfit {
    #[error("Parquet cannot hold {}: {reason}", describe(.path))]
    Type { path: String, reason: String },
    #[error("`column_type` names `{0}`, which is no field of text or `i64`")]
    UnusedColumnType(String),
}

fn describe(path: &str) -> String {
    match path {
        "" => "the record".to_owned(),
        _ => format!("the field `{path}`"),
    }
}

impl From<Unfit> for io::Error {
    fn from(unfit: Unfit) -> Self {
        io::Error::new(io::ErrorKind::InvalidInput, unfit)
    }
}

/// The path of a field. The items of a list and the entries of a map have the path of that.
fn join(parent: &str, name: &str) -> String {
    match parent {
        "" => name.to_owned(),
        _ => format!("{parent}.{name}"),
    }
}

impl Columns {
    pub(super) fn of<T: DeserializeOwned>(
        types: &BTreeMap<String, ColumnType>,
    ) -> Result<Self, Unfit> {
        let record = probe::field_of::<T>(types)?;
        let (fields, is_one_value) = match record.data_type() {
            DataType::Struct(fields) if !record.is_nullable() => (fields.clone(), false),
            _ => (vec![record].into(), true),
        };
        let schema = Arc::new(Schema::new(fields));
        Ok(Columns {
            schema,
            is_one_value,
        })
    }

    /// Refuses a row with a field that its `Deserialize` does not tell, which would silently be dropped.
    pub(super) fn check_has_fields_of(&self, row: &impl Serialize) -> Result<(), Unfit> {
        let options = TracingOptions::default()
            .allow_null_fields(true)
            .map_as_struct(false)
            .enums_without_data_as_strings(true);
        // A row that tells nothing is refused, if at all, when it is written.
        let fields = Vec::<FieldRef>::from_samples([row], options).unwrap_or_default();
        match self.is_one_value {
            true => (fields.iter().zip(self.schema.fields()))
                .try_for_each(|(found, known)| check(found, known, "")),
            false => check_fields(&fields, self.schema.fields(), ""),
        }
    }
}

fn check_fields(found: &[FieldRef], known: &[FieldRef], parent: &str) -> Result<(), Unfit> {
    found.iter().try_for_each(|found| {
        let path = join(parent, found.name());
        match known.iter().find(|known| known.name() == found.name()) {
            Some(known) => check(found, known, &path),
            None => {
                let reason = "it is serialized, but not deserialized under that name".to_owned();
                Err(Unfit::Type { path, reason })
            }
        }
    })
}

fn check(found: &Field, known: &Field, path: &str) -> Result<(), Unfit> {
    match (found.data_type(), known.data_type()) {
        (DataType::Struct(found), DataType::Struct(known)) => check_fields(found, known, path),
        (DataType::List(found) | DataType::LargeList(found), DataType::List(known)) => {
            check(found, known, path)
        }
        (DataType::Map(found, _), DataType::Map(known, _))
            if let (DataType::Struct(found), DataType::Struct(known)) =
                (found.data_type(), known.data_type()) =>
        {
            (found.iter().zip(known)).try_for_each(|(found, known)| check(found, known, path))
        }
        _ => Ok(()),
    }
}
