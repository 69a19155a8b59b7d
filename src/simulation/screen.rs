//! A host's whole reducer for a timeline, and the promise that whoever joins later has the same items. The end-to-end
//! harness includes this file too, so it uses nothing else of the crate.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Default)]
pub struct Screen(BTreeMap<String, Value>);

fn id(object: &Value) -> String {
    object["id"].as_str().unwrap_or_default().into()
}

impl Screen {
    pub fn of(page: &Value) -> Self {
        Self(page["items"].as_array().into_iter().flatten().map(|item| (id(item), item.clone())).collect())
    }

    /// Any other frame changes nothing.
    pub fn take(&mut self, frame: &Value) {
        let params = &frame["params"];
        match frame["op"].as_str() {
            Some("item.updated") => _ = self.0.insert(id(&params["item"]), params["item"].clone()),
            Some("item.removed") => _ = self.0.remove(&id(params)),
            Some("item.delta") => {
                if let Some(Value::String(text)) = self.0.get_mut(&id(params)).map(|item| &mut item["text"]) {
                    text.push_str(params["text"].as_str().unwrap_or_default());
                }
            }
            _ => {}
        }
    }

    /// In their order. A subagent's item shows only under its call.
    pub fn items(&self) -> Vec<Value> {
        let mut items: Vec<_> = self.0.values().collect();
        items.sort_by_key(|item| item["order"].as_u64());
        let mut shown: Vec<Value> = Vec::new();
        for item in items {
            let parent = &item["parent_tool_id"];
            if parent.is_null() || shown.iter().any(|call| call["tool_id"] == *parent) {
                shown.push(item.clone());
            }
        }
        shown
    }

    /// `page` has to hold the whole timeline.
    pub fn agrees_with(&self, page: &Value) -> Result<(), String> {
        let (early, late) = (self.items(), Self::of(page).items());
        let only_in = |one: &[Value], other: &[Value]| {
            one.iter()
                .filter(|item| !other.contains(item))
                .map(|item| format!("\n  {:.1500}", item.to_string()))
                .collect()
        };
        let [early_only, late_only]: [String; 2] = [only_in(&early, &late), only_in(&late, &early)];
        match early == late {
            true => Ok(()),
            false => Err(format!("a host that followed has{early_only}\nand one that reads now has{late_only}")),
        }
    }

    pub fn has_nothing_open(&self) -> Result<(), String> {
        let is_open = |item: &&Value| ["queued", "running", "waiting"].iter().any(|status| item["status"] == *status);
        self.0.values().filter(is_open).try_for_each(|item| Err(format!("an item stays open: {item}")))
    }
}
