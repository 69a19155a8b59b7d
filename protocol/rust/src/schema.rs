//! The JSON Schema of any one frame, made from the tables of ops, events and requests.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::error::Refusal;
use super::frame::{PROTOCOL, RequestId};
use super::row::Row;
use super::{events, ops, requests};

pub fn document() -> Value {
    // A type is described as it is read if the host sends it, and as it is written if the sidecar does.
    let mut host = SchemaSettings::draft2020_12().for_deserialize().into_generator();
    let mut sidecar = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let ops = table(&ops::rows(), &mut host, &mut sidecar);
    let events = table(&events::rows(), &mut sidecar, &mut host);
    let requests = table(&requests::rows(), &mut sidecar, &mut host);
    let host_id = json!(host.subschema_for::<RequestId>());
    let refusal = json!(sidecar.subschema_for::<Refusal>());

    let mut definitions = Map::new();
    definitions.insert("HostFrame".into(), host_frame(&ops, &host_id, host.definitions()));
    definitions.insert("SidecarFrame".into(), sidecar_frame(&ops, &events, &requests, &host_id, &refusal));
    definitions.insert("Ops".into(), index("The params and the result of each request of the host.", ops));
    definitions.insert("Events".into(), index("The params of each event.", events));
    definitions.insert("Requests".into(), index("The params and the result of each request of the sidecar.", requests));

    let mut types = finish(host, tidy);
    for (name, schema) in finish(sidecar, |schema| {
        tidy(schema);
        drop_nulls(schema);
        leave_open(schema);
    }) {
        let clashes = definitions.contains_key(&name) || types.get(&name).is_some_and(|other| *other != schema);
        debug_assert!(!clashes, "two wire types are called {name}; rename one");
        types.insert(name, schema);
    }
    types.sort_keys();
    definitions.extend(types);
    // A generator such as quicktype names its types after these.
    for (name, definition) in &mut definitions {
        if let Value::Object(members) = definition {
            members.shift_insert(0, "title".into(), json!(name));
        }
    }

    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Frame",
        "description": format!(
            "One frame of claude-sidecar's protocol {PROTOCOL}. `Ops`, `Events` and `Requests` in `$defs` are no frames: \
             they give the types of each op. A later sidecar may add members and names to all that it sends."
        ),
        "anyOf": [{ "$ref": "#/$defs/HostFrame" }, { "$ref": "#/$defs/SidecarFrame" }],
        "$defs": definitions,
    })
}

/// For each op, an object with its `params` and its `result`.
fn table(rows: &[Row], sender: &mut SchemaGenerator, answerer: &mut SchemaGenerator) -> Map<String, Value> {
    let entry = |row: &Row| {
        let mut members = Map::new();
        members.insert("params".into(), (row.params)(sender).into());
        members.extend(row.result.map(|result| ("result".into(), result(answerer).into())));
        let doc: Vec<_> = row.doc.iter().map(|line| line.trim()).collect();
        (row.op.into(), index(&unwrap_lines(&doc.join("\n")), members))
    };
    rows.iter().map(entry).collect()
}

fn index(description: &str, members: Map<String, Value>) -> Value {
    let names: Vec<_> = members.keys().collect();
    json!({ "description": description, "type": "object", "properties": members, "required": names })
}

fn frame(kind: &str, members: Value, required: &[&str]) -> Value {
    let mut properties = Map::from_iter([("kind".into(), json!({ "const": kind }))]);
    properties.extend(members.as_object().cloned().unwrap_or_default());
    let required = [&["kind"], required].concat();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn host_frame(ops: &Map<String, Value>, id: &Value, types: &Map<String, Value>) -> Value {
    let request = |(op, entry): (&String, &Value)| {
        let params = &entry["properties"]["params"];
        let name = params["$ref"].as_str().and_then(|path| path.rsplit('/').next());
        let (params, required): (_, &[_]) = match name.and_then(|name| types.get(name)?.get("required")) {
            Some(_) => (params.clone(), &["op", "params"]),
            None => (json!({ "anyOf": [params, { "type": "null" }] }), &["op"]),
        };
        frame("request", json!({ "id": id, "op": { "const": op }, "params": params }), required)
    };
    let error = json!({ "type": ["object", "string", "null"], "properties": { "message": { "type": "string" } } });
    let result = json!({ "description": "As `Requests` gives it for the request's op.", "type": ["object", "null"] });
    let response = frame("response", json!({ "id": { "type": "integer" }, "result": result, "error": error }), &["id"]);
    let frames: Vec<_> = ops.iter().map(request).chain([response]).collect();
    json!({ "description": "A frame that the host sends.", "anyOf": frames })
}

fn sidecar_frame(
    ops: &Map<String, Value>,
    events: &Map<String, Value>,
    requests: &Map<String, Value>,
    host_id: &Value,
    refusal: &Value,
) -> Value {
    let event = |(op, params)| frame("event", json!({ "op": op, "params": params }), &["op", "params"]);
    let request = |(op, params)| {
        frame("request", json!({ "id": { "type": "integer" }, "op": op, "params": params }), &["id", "op", "params"])
    };
    let known = |(op, entry): (&String, &Value)| -> (Value, Value) {
        (json!({ "const": op }), entry["properties"]["params"].clone())
    };
    let later = |known: Vec<&String>| (any_name_but(json!(known)), json!({ "type": "object" }));
    let result = json!({ "description": "As `Ops` gives it for the request's op.", "type": "object" });

    let mut frames = vec![
        frame("response", json!({ "id": host_id, "result": result }), &["id", "result"]),
        frame("response", json!({ "id": host_id, "error": refusal }), &["id", "error"]),
    ];
    frames.extend(events.iter().map(known).chain([later(events.keys().collect())]).map(event));
    // The host's ops are left out too, or a bad request of the host would pass as a later one of the sidecar.
    frames.extend(requests.iter().map(known).chain([later(requests.keys().chain(ops.keys()).collect())]).map(request));
    json!({ "description": "A frame that the sidecar sends.", "anyOf": frames })
}

fn any_name_but(known: Value) -> Value {
    json!({ "description": "One that a later sidecar adds.", "type": "string", "not": { "enum": known } })
}

fn finish(mut generator: SchemaGenerator, change: fn(&mut Schema)) -> Map<String, Value> {
    let mut types = generator.take_definitions(true);
    for schema in types.values_mut().filter_map(|schema| <&mut Schema>::try_from(schema).ok()) {
        one_choice_per_name(schema);
        inside_out(schema, change);
    }
    types
}

/// Where some names of a set have a doc comment, schemars gathers the rest in one choice, even if it skips them all.
fn one_choice_per_name(schema: &mut Schema) {
    let Some(Value::Array(choices)) = schema.get_mut("oneOf") else { return };
    let split = |choice: Value| match choice["enum"].as_array() {
        Some(names) => names.iter().map(|name| json!({ "type": "string", "const": name })).collect(),
        None => vec![choice],
    };
    *choices = choices.drain(..).flat_map(split).collect();
}

fn inside_out(schema: &mut Schema, change: fn(&mut Schema)) {
    transform_subschemas(&mut |inner: &mut Schema| inside_out(inner, change), schema);
    change(schema);
}

/// Drops Rust's number formats, which strict validators refuse, and the line breaks of doc comments.
fn tidy(schema: &mut Schema) {
    let Some(members) = schema.as_object_mut() else { return };
    if members.get("format").is_some_and(|format| format != "uuid") {
        members.shift_remove("format");
    }
    if let Some(Value::String(text)) = members.get_mut("description") {
        *text = unwrap_lines(text);
    }
}

/// Makes each paragraph of a doc comment one line, and each item of a list.
fn unwrap_lines(doc: &str) -> String {
    let unwrap = |paragraph: &str| {
        let items = paragraph.split("\n- ").map(|item| item.lines().map(str::trim).collect::<Vec<_>>().join(" "));
        items.collect::<Vec<_>>().join("\n- ")
    };
    doc.split("\n\n").map(unwrap).collect::<Vec<_>>().join("\n\n")
}

/// The sidecar leaves an absent member out, and never writes it as `null`.
pub(crate) fn drop_nulls(schema: &mut Schema) {
    let Some(members) = schema.as_object_mut() else { return };
    if let Some([kind, null]) = members.get("type").and_then(Value::as_array).map(Vec::as_slice)
        && null == "null"
    {
        members.insert("type".into(), kind.clone());
    }
    if let Some([Value::Object(present), null]) = members.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["type"] == "null"
    {
        members.extend(present.clone());
        members.shift_remove("anyOf");
    }
}

/// Gives each set of names, and each union with a tag, one more choice: what a later sidecar adds.
fn leave_open(schema: &mut Schema) {
    let Some(members) = schema.as_object_mut() else { return };
    if let Some(names) = members.shift_remove("enum") {
        members.shift_remove("type");
        members.insert("anyOf".into(), json!([{ "type": "string", "enum": names }, { "type": "string" }]));
    }
    let Some(Value::Array(mut choices)) = members.shift_remove("oneOf") else { return };
    let first = choices.first().and_then(|first| first["properties"].as_object());
    let tag = first.and_then(|first| first.iter().find(|(_, member)| member.get("const").is_some()));
    let later = match tag {
        Some((tag, _)) => {
            let known = choices.iter().map(|choice| choice["properties"][tag]["const"].clone()).collect();
            json!({ "type": "object", "properties": { tag: any_name_but(known) }, "required": [tag] })
        }
        None => json!({ "type": "string" }),
    };
    choices.push(later);
    members.insert("anyOf".into(), choices.into());
}
