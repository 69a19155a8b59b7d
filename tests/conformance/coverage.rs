//! Every name of the protocol is in a dialogue.

use std::collections::HashSet;

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::fixture::{self, Line};
use crate::harness::Launch;

/// Only a bug of the sidecar gives it.
const UNREACHABLE: &str = "internal";

pub fn check() -> Result<(), Failed> {
    let mut shown = HashSet::from([UNREACHABLE.to_owned()]);
    for path in fixture::paths(fixture::FOLDER.as_ref()) {
        for frame in fixture::read(&path)?.into_iter().flat_map(frames) {
            let names = [&frame["op"], &frame["error"]["code"], &frame["params"]["error"]["code"]];
            shown.extend(names.into_iter().filter_map(Value::as_str).map(String::from));
        }
    }
    let missing: Vec<_> = names().into_iter().filter(|name| !shown.contains(name)).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("no dialogue under fixtures/ shows {missing:?}").into()) }
}

fn frames(line: Line) -> Vec<Value> {
    match line {
        Line::Expect(batch) => batch.into_iter().map(|expected| expected.frame).collect(),
        Line::Do { word, argument, .. } => {
            serde_json::from_str(&argument).into_iter().filter(|_| word == ">").collect()
        }
    }
}

fn names() -> Vec<String> {
    let schema: Value = serde_json::from_str(include_str!("../../protocol/schema.json")).unwrap();
    let keys = |table: &str| schema["$defs"][table]["properties"].as_object().unwrap().keys().cloned();
    let texts = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let choices = |set: &str| schema["$defs"][set]["anyOf"].as_array().unwrap().iter();
    let codes = |set| choices(set).filter_map(|choice| Some(choice["const"].as_str()?.to_owned()));
    let ops = texts(&Launch::new().spawn().call("hello", json!({ "protocol": 1 }))["ops"]);
    keys("Events").chain(keys("Requests")).chain(ops).chain(codes("ErrorCode")).chain(codes("TurnErrorCode")).collect()
}
