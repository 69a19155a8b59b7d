//! `output_schema`, and what survives a late failure.

use std::collections::BTreeMap;

use schemars::{JsonSchema, schema_for};

use super::*;

fn offer(value: &Value) -> Value {
    call("StructuredOutput", value.clone())
}

fn count_schema() -> Value {
    json!({ "type": "object", "properties": { "count": { "type": "integer" } }, "required": ["count"] })
}

/// The model offers each case's `bad` value, which the CLI must reject, and then its `good` one.
fn check_cases(cases: Value) {
    let mut sidecar = Launch::new().greeted();
    let mut refused = Vec::new();
    for case in cases.as_array().unwrap() {
        let start = sidecar.send("session.start", json!({ "output_schema": case["schema"], "builtin_tools": [] }));
        if let Some(error) = sidecar.response(start).get("error") {
            refused.push(format!("{}: {error}", case["name"]));
            continue;
        }
        let is_wrapped = case["name"].as_str().unwrap().ends_with(" root");
        let input = |value: &Value| offer(&if is_wrapped { json!({ "value": value }) } else { value.clone() });
        let completed = sidecar.turn(script(json!([input(&case["bad"]), input(&case["good"])])));
        assert_eq!(completed["status"], "completed", "{}", case["name"]);
        assert_eq!(completed.get("structured_output"), Some(&case["good"]), "{}", case["name"]);
        assert_eq!(serde_json::from_str::<Value>(completed["text"].as_str().unwrap()).unwrap(), case["good"]);
        assert_eq!((completed.get("salvaged"), &completed["tool_calls"]), (None, &json!(0)));
        let offered = &last_request(&sidecar)["tools"][0]["input_schema"];
        assert!(offered["type"] == "object" && ["anyOf", "oneOf", "allOf"].iter().all(|key| offered[key].is_null()));
        sidecar.call("session.close", json!({}));
    }
    assert_eq!(refused, [] as [String; 0]);
    assert!(!sidecar.frames().iter().any(|frame| holds(&frame["op"], "tool.")));
}

#[test]
fn pydantics_schemas_work() {
    check_cases(serde_json::from_str(include_str!("../../../fixtures/schemas/pydantic.json")).unwrap());
}

#[test]
fn zods_schemas_work() {
    check_cases(serde_json::from_str(include_str!("../../../fixtures/schemas/zod.json")).unwrap());
}

#[test]
#[allow(dead_code, reason = "only the types' schemas are used")]
fn schemars_schemas_work() {
    /// A tree.
    #[derive(JsonSchema)]
    struct Node {
        #[schemars(regex(pattern = r"^(?P<first>[a-z])[a-z\_]*\z"))]
        name: String,
        children: Option<Vec<Node>>,
    }
    #[derive(JsonSchema)]
    #[serde(tag = "kind")]
    enum Shape {
        Circle { radius: f32 },
        Point,
    }
    #[derive(JsonSchema)]
    enum Step {
        Stop,
        Move(i8, u64),
    }
    #[derive(JsonSchema)]
    struct Drawing {
        id: Option<uuid::Uuid>,
        steps: Vec<Step>,
        layers: BTreeMap<u32, Shape>,
        extra: Value,
    }
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Labelled {
        label: char,
        #[serde(flatten)]
        shape: Shape,
    }
    let drawing =
        |step| json!({ "id": null, "steps": ["Stop", step], "layers": { "1": { "kind": "Point" } }, "extra": [] });
    let tree = |name| json!({ "name": "a", "children": [{ "name": name }] });
    let labelled = json!({ "label": "a", "kind": "Circle", "radius": 1.5 });
    let case = |name, schema, good, bad| json!({ "name": name, "schema": schema, "good": good, "bad": bad });
    check_cases(json!([
        case("recursive", schema_for!(Node), tree("b_c"), tree("B")),
        case("nested", schema_for!(Drawing), drawing(json!({ "Move": [1, 2] })), drawing(json!({ "Move": [1, -2] }))),
        case("flattened root", schema_for!(Labelled), labelled, json!({ "label": "a", "kind": "Point", "more": 1 })),
        case("list root", schema_for!(Vec<Node>), json!([tree("b")]), json!([tree("B")])),
        case("tuple root", schema_for!((u8, bool)), json!([1, true]), json!([true, 1])),
    ]));
}

#[test]
fn unknown_keywords_and_odd_names_work() {
    let object =
        |properties: Value| json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let case = |name, schema, good, bad| json!({ "name": name, "schema": schema, "good": good, "bad": bad });
    let unknown = object(json!({ "ge": { "type": "integer", "ge": 1, "label": { "$ref": "x" }, "max_length": 2 } }));
    let odd = object(json!({ "a[b]/é": { "type": "integer" }, "c": { "$ref": "#/properties/a[b]~1é" }, "any": true }));
    let old_pydantic = json!({ "$defs": { "T": unknown }, "allOf": [{ "$ref": "#/$defs/T" }] });
    check_cases(json!([
        case("unknown", unknown, json!({ "ge": 1 }), json!({ "ge": "a" })),
        case("reference", old_pydantic, json!({ "ge": 1 }), json!({ "ge": "a" })),
        case("odd", odd.clone(), json!({ "a[b]/é": 1, "c": 2, "any": [] }), json!({ "a[b]/é": "a" })),
        case("odd reference", odd, json!({ "c": 2 }), json!({ "c": "a" })),
    ]));
}

#[test]
fn a_schema_that_the_cli_would_ignore_is_refused_at_start() {
    let mut sidecar = Launch::new().greeted();
    let with_member = |member| json!({ "type": "object", "properties": { "a": member } });
    for (schema, cause) in [
        (json!({ "type": "object", "requierd": ["a"] }), "requierd"),
        (with_member(json!({ "type": "text" })), "type"),
        (with_member(json!({ "$ref": "#/$defs/Missing" })), "Missing"),
        (with_member(json!({ "type": "string", "pattern": "(" })), "regular expression"),
        (with_member(json!({ "description": "x".repeat(200_000) })), "bytes"),
    ] {
        let error = sidecar.refused("session.start", json!({ "output_schema": schema }));
        assert_eq!(error["data"]["path"], "output_schema", "{error}");
        assert_holds(&error["message"], cause);
    }
}

#[test]
fn a_model_that_gives_no_valid_value_fails_the_turn() {
    let mut sidecar = Launch::new().session(json!({ "output_schema": count_schema() }));
    let talking = sidecar.turn(script(json!(["no", "still no"])));
    let wrong = sidecar.turn(script(json!(vec![offer(&json!({ "count": "many" })); 9])));
    for completed in [&talking, &wrong] {
        assert_eq!(
            (&completed["status"], &completed["error"]["code"]),
            (&json!("failed"), &json!("noStructuredOutput"))
        );
        assert_eq!(completed.get("structured_output"), None);
    }
    assert_eq!(talking["text"], "still no");

    put_to_sleep(&mut sidecar);
    assert_eq!(sidecar.turn(script(json!([offer(&json!({ "count": 2 }))])))["structured_output"]["count"], 2);
}

#[test]
fn the_value_needs_no_permission_in_any_mode() {
    for mut options in
        [json!({ "ask_all": true }), json!({ "permission_mode": "dontAsk" }), json!({ "permission_mode": "plan" })]
    {
        options["output_schema"] = count_schema();
        let mut sidecar = Launch::new().session(options);
        assert_eq!(sidecar.turn(script(json!([offer(&json!({ "count": 1 }))])))["structured_output"]["count"], 1);
    }
}

#[test]
fn finished_work_survives_a_spent_budget() {
    let list_schema = json!({ "type": "array", "items": { "type": "integer" } });
    for (schema, input, value) in [
        (count_schema(), json!({ "count": 3 }), json!({ "count": 3 })),
        (list_schema, json!({ "value": [3] }), json!([3])),
    ] {
        let mut sidecar = Launch::new().session(json!({ "output_schema": schema, "max_budget_usd": 0.00001 }));
        let completed = sidecar.turn(script(json!([offer(&input)])));
        assert_eq!(completed["error"]["code"], "maxBudget");
        assert_eq!((&completed["structured_output"], &completed["salvaged"]), (&value, &json!(true)));
    }
    let completed = Launch::new().session(json!({ "max_budget_usd": 0.00001 })).turn(script(json!(["all done"])));
    assert_eq!((&completed["error"]["code"], &completed["text"]), (&json!("maxBudget"), &json!("all done")));
}

#[test]
fn finished_work_survives_the_turn_limit() {
    let options = json!({ "output_schema": count_schema(), "max_turns": 1 });
    let mut sidecar = Launch::new().session(options);
    let completed = sidecar.turn(script(json!([[{ "text": "so far" }, bash("echo hi")]])));
    assert_eq!((&completed["error"]["code"], &completed["text"]), (&json!("maxTurns"), &json!("so far")));

    let completed = sidecar.turn(script(json!([[offer(&json!({ "count": 4 })), bash("echo hi")]])));
    assert_eq!(completed["structured_output"], json!({ "count": 4 }));

    let rejected = sidecar.turn(script(json!([offer(&json!({ "count": "many" }))])));
    assert_eq!((&rejected["error"]["code"], rejected.get("structured_output")), (&json!("maxTurns"), None));
}
