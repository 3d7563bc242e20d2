//! Columns from rows, and back.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, ListArray, PrimitiveArray, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, Field};

use crate::Time;

/// A name, its values, and whether any may be null.
pub(super) type Column = (&'static str, ArrayRef, bool);

pub(super) fn text<'a, R, S: AsRef<str>>(name: &'static str, rows: &'a [R], get: impl Fn(&'a R) -> S) -> Column {
    (name, Arc::new(StringArray::from_iter_values(rows.iter().map(get))), false)
}

pub(super) fn optional_text<'a, R, S: AsRef<str>>(
    name: &'static str,
    rows: &'a [R],
    get: impl Fn(&'a R) -> Option<S>,
) -> Column {
    (name, Arc::new(StringArray::from_iter(rows.iter().map(get))), true)
}

pub(super) fn number<T: ArrowPrimitiveType>(name: &'static str, values: impl IntoIterator<Item = T::Native>) -> Column {
    (name, Arc::new(PrimitiveArray::<T>::from_iter_values(values)), false)
}

pub(super) fn time<R>(name: &'static str, rows: &[R], get: impl Fn(&R) -> Time) -> Column {
    (name, optional_time(name, rows, |row| Some(get(row))).1, false)
}

pub(super) fn optional_time<R>(name: &'static str, rows: &[R], get: impl Fn(&R) -> Option<Time>) -> Column {
    let micros = TimestampMicrosecondArray::from_iter(rows.iter().map(|row| get(row).map(Time::unix_micros)));
    (name, Arc::new(micros.with_timezone("UTC")), true)
}

/// Cuts `items` into lists of these lengths.
pub(super) fn list(
    name: &'static str,
    lengths: impl Iterator<Item = usize>,
    items: ArrayRef,
) -> Result<Column, ArrowError> {
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), false));
    Ok((name, Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(lengths), items, None)?), false))
}

/// A column that must be there, of one type and without nulls.
pub(super) fn read<'a, A: Array + 'static>(batch: &'a RecordBatch, name: &str) -> Result<&'a A, ArrowError> {
    let column = batch.column_by_name(name).filter(|column| column.null_count() == 0);
    let column = column.and_then(|column| column.as_any().downcast_ref());
    column.ok_or_else(|| {
        ArrowError::SchemaError(format!("the column {name} is missing, has nulls or is of another type"))
    })
}
