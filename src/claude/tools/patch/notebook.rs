//! What the NotebookEdit tool does to a notebook's text.

use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use crate::json::Fields;

pub struct CellEdit {
    id: String,
    cell_type: Option<String>,
    /// `None` deletes the cell.
    source: Option<String>,
}

impl CellEdit {
    /// `None` for a new cell, whose id is random.
    pub fn read(input: &Fields) -> Option<Self> {
        let source = match input.text("edit_mode").as_deref() {
            None | Some("replace") => Some(input.get("new_source")?),
            Some("delete") => None,
            Some(_) => return None,
        };
        Some(Self { id: input.get("cell_id")?, cell_type: input.get("cell_type"), source })
    }

    pub fn apply(&self, old: &str) -> Option<String> {
        let mut notebook = serde_json::from_str(old).ok().filter(prints_as_in_javascript)?;
        let cells = notebook.get_mut("cells")?.as_array_mut()?;
        let index = cells.iter().position(|cell| cell["id"] == *self.id)?;
        let cell = &mut cells[index];
        match &self.source {
            None => _ = cells.remove(index),
            Some(_) if self.cell_type.as_ref().is_some_and(|wanted| cell["cell_type"] != **wanted) => return None,
            Some(source) => {
                cell["source"] = json!(source);
                if cell["cell_type"] == "code" {
                    (cell["execution_count"], cell["outputs"]) = (Value::Null, json!([]));
                }
            }
        }
        let mut text = Vec::new();
        notebook.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b" "))).ok()?;
        text.extend(old.ends_with('\n').then_some(b'\n'));
        String::from_utf8(text).ok()
    }
}

/// JavaScript prints fractions and large numbers in its own way, and puts keys that are numbers first.
fn prints_as_in_javascript(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_i64().is_some_and(|whole| whole.unsigned_abs() < 1 << 53),
        Value::Array(items) => items.iter().all(prints_as_in_javascript),
        Value::Object(members) => {
            members.iter().all(|(key, member)| key.parse::<u32>().is_err() && prints_as_in_javascript(member))
        }
        _ => true,
    }
}
