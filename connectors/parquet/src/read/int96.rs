//! The timestamps of Spark, Hive and Impala.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::Result;

/// Has INT96 read as microseconds. Nanoseconds would wrap outside the years 1677 to 2262.
pub(super) fn in_microseconds(footer: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let leaves = footer.parquet_schema().columns().iter();
    let mut are_int96 = leaves.map(|leaf| leaf.physical_type() == Type::INT96);
    if !are_int96.clone().any(|is_int96| is_int96) {
        return Ok(footer);
    }
    let fields = footer.schema().fields().iter();
    let fields = Vec::from_iter(fields.map(|field| retype(field, &mut are_int96)));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
}

/// Takes an item of `are_int96` for each leaf of the field.
fn retype(field: &FieldRef, are_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(
            fields
                .iter()
                .map(|field| retype(field, are_int96))
                .collect(),
        ),
        DataType::List(item) => DataType::List(retype(item, are_int96)),
        DataType::Map(entries, is_sorted) => DataType::Map(retype(entries, are_int96), *is_sorted),
        _ if are_int96.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => return field.clone(),
    };
    Arc::new((**field).clone().with_data_type(data_type))
}
