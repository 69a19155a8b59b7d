//! One row of a table of ops, as the schema reads it.

use schemars::{Schema, SchemaGenerator};

pub type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Row {
    pub op: &'static str,
    /// The lines of its doc comment.
    pub doc: &'static [&'static str],
    pub params: Describe,
    /// An event has none.
    pub result: Option<Describe>,
}

macro_rules! row {
    ($op:literal, [$($doc:literal)+], $params:ty) => {
        $crate::row::Row {
            op: $op,
            doc: &[$($doc),+],
            params: |types| types.subschema_for::<$params>(),
            result: None,
        }
    };
    ($op:literal, $doc:tt, $params:ty, $result:ty) => {
        $crate::row::Row { result: Some(|types| types.subschema_for::<$result>()), ..row!($op, $doc, $params) }
    };
}
pub(super) use row;
