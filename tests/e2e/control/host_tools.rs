//! The host's tools: their names, their schemas and their results.

use super::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// Runs a turn that calls the pre-approved `tool`, and returns its `tool.completed`.
#[track_caller]
pub fn serve(sidecar: &mut Sidecar, tool: &str, result: Value) -> Value {
    let turn = sidecar.submit(script(json!([call(tool, json!({}))])));
    let request = sidecar.wait("a request or the call's end", |frame| {
        frame["params"]["turn_id"] == turn && (frame["kind"] == "request" || frame["op"] == "tool.completed")
    });
    assert_eq!((&request["op"], &request["params"]["tool_name"]), (&json!("tool.call"), &json!(tool)));
    sidecar.answer(&request, result);
    sidecar.completed(&turn);
    sidecar.event_where("tool.completed", |tool| tool["turn_id"] == turn)
}

fn last_result(sidecar: &Sidecar) -> Value {
    let request = last_request(sidecar);
    let mut blocks =
        request["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.rfind(|block| block["type"] == "tool_result").unwrap().clone()
}

#[test]
fn every_frame_and_suggestion_names_a_tool_as_declared() {
    let names = ["get_weather", "mcp__my-app__get_weather", "a__b-C", "trailing_", "mcp__app__Two__parts"];
    let mut sidecar = Launch::new().session(json!({ "tools": names.map(host_tool) }));
    for name in names {
        let turn = sidecar.submit(echoing(call(name, json!({ "city": "Oslo" }))));
        let ask = sidecar.request("permission.request");
        let suggestions = &ask["params"]["suggestions"];
        assert_eq!(suggestions[0]["rules"], json!([{ "toolName": name }]));
        sidecar.answer(&ask, json!({ "behavior": "allow", "updated_permissions": suggestions }));
        let request = sidecar.request("tool.call");
        assert_eq!(request["params"]["arguments"], json!({ "city": "Oslo" }));
        sidecar.answer(&request, json!({ "content": "rain" }));
        assert_eq!(sidecar.completed(&turn)["text"], "rain");
        for op in ["tool.delta", "tool.started", "permission.request", "tool.call", "tool.completed"] {
            assert_eq!(sidecar.seen(op).pop().unwrap()["tool_name"], name, "{op}");
        }
        serve(&mut sidecar, name, json!({ "content": "sun" }));
    }
    put_to_sleep(&mut sidecar);
    names.iter().for_each(|name| _ = serve(&mut sidecar, name, json!({ "content": "snow" })));
    let session_id = sidecar.event("session.ready")["session_id"].take();
    assert_holds(&sidecar.call("session.history", json!({ "session_id": session_id })), r#""tool_name":"get_weather""#);
    assert_eq!(sidecar.call("session.read", json!({}))["mcp_servers"], json!([]));
    assert_eq!(sidecar.frames().iter().find(|frame| holds(frame, "mcp__sidecar")), None);
}

#[test]
fn rules_name_a_tool_as_declared() {
    let names = ["one", "two", "three", "mcp__app__four", "gone", "mcp__app__gone", "denied"];
    let mut sidecar = Launch::new().session(json!({
        "tools": names.map(host_tool),
        "builtin_tools": [],
        "allowed_tools": ["Read, one", "tw*", "mcp__app__four"],
        "disallowed_tools": ["Write gone", "mcp__app__gone"],
        "settings": { "permissions": { "allow": ["three"], "deny": ["denied"] } },
    }));
    names[..4].iter().for_each(|name| _ = serve(&mut sidecar, name, json!({})));
    assert_eq!(tool_names(&last_request(&sidecar)).len(), 4);
}

#[test]
fn only_read_only_tools_run_side_by_side() {
    let mut reader = host_tool("read");
    reader["read_only"] = true.into();
    let mut sidecar =
        Launch::new().session(json!({ "tools": [reader, host_tool("write")], "allowed_tools": ["read", "write"] }));
    let twice =
        |name| script(json!([[call(name, json!({ "n": 1 })), call(name, json!({ "n": 2 }))], "{{tool_result}}"]));
    let turn = sidecar.submit(twice("read"));
    let (first, second) = (sidecar.request("tool.call"), sidecar.request("tool.call"));
    for request in [second, first] {
        sidecar.answer(&request, json!({ "content": request["params"]["arguments"]["n"].to_string() }));
        assert_eq!(
            sidecar.event("tool.completed")["content"][0]["text"],
            request["params"]["arguments"]["n"].to_string()
        );
    }
    sidecar.completed(&turn);

    let turn = sidecar.submit(twice("write"));
    for _ in 0..2 {
        let request = sidecar.request("tool.call");
        assert_eq!(sidecar.call("session.read", json!({}))["pending"].as_array().unwrap().len(), 1);
        sidecar.answer(&request, json!({}));
    }
    sidecar.completed(&turn);
}

#[test]
fn images_errors_and_large_results_reach_the_model() {
    let mut sidecar = Launch::new().session(json!({ "tools": [host_tool("fetch")], "allowed_tools": ["fetch"] }));
    let source = json!({ "type": "base64", "media_type": "image/png", "data": PIXEL });
    for image in [
        json!({ "type": "image", "source": source }),
        json!({ "type": "image", "data": PIXEL, "mimeType": "image/png" }),
    ] {
        let tool = serve(&mut sidecar, "fetch", json!({ "content": [{ "type": "text", "text": "a dot" }, image] }));
        assert_eq!((&tool["content"][0]["text"], &tool["content"][1]["source"]), (&json!("a dot"), &source));
        assert_eq!(last_result(&sidecar)["content"][1]["source"], source);
    }
    for result in [json!({ "content": "no such city", "is_error": true }), json!({ "content": 5 })] {
        assert_eq!(serve(&mut sidecar, "fetch", result)["is_error"], true);
        assert_eq!(last_result(&sidecar)["is_error"], true);
    }
    assert_eq!(sidecar.event("notice")["code"], "badResponse");

    let large = "word ".repeat(80_000) + "end";
    assert!(serve(&mut sidecar, "fetch", json!({ "content": large }))["content"][0]["text"] == large);
    assert!(holds(&last_result(&sidecar), &large));
    // Past the CLI's ceiling, the model gets the path of a file that holds the result.
    assert_eq!(serve(&mut sidecar, "fetch", json!({ "content": "word ".repeat(600_000) }))["is_error"], false);
    assert_holds(&last_result(&sidecar), "tool-results");
}

#[test]
fn all_of_an_mcp_result_reaches_the_model() {
    let mut sidecar = Launch::new().session(json!({ "tools": [host_tool("fetch")], "allowed_tools": ["fetch"] }));
    let text = |text| json!([{ "type": "text", "text": text }]);
    for result in [
        json!({ "structuredContent": { "city": "Oslo" } }),
        json!({ "content": text("Found one."), "structuredContent": { "city": "Oslo" } }),
        json!({ "content": text(r#"{ "city": "Oslo" }"#), "structuredContent": { "city": "Oslo" } }),
        json!({ "content": text("Oslo"), "structuredContent": { "result": "Oslo" } }),
        json!({ "content": [{ "type": "resource_link", "uri": "file:///Oslo", "name": "map", "size": 1 }] }),
        json!({ "content": [{ "type": "resource", "resource": { "uri": "file:///map", "text": "Oslo" } }] }),
        json!({ "content": [{ "type": "audio", "data": "AAAA", "mimeType": "audio/wav" }, text("Oslo")[0]] }),
    ] {
        assert_eq!(serve(&mut sidecar, "fetch", result.clone())["is_error"], false, "{result}");
        assert_eq!(last_result(&sidecar).to_string().matches("Oslo").count(), 1, "{result}");
    }
    assert!(sidecar.seen("notice").is_empty());
}

#[test]
fn a_result_in_another_shape_is_not_misread_in_silence() {
    let mut sidecar = Launch::new().session(json!({ "tools": [host_tool("fetch")], "allowed_tools": ["fetch"] }));
    assert_eq!(serve(&mut sidecar, "fetch", json!({ "content": "no", "isError": true }))["is_error"], true);
    for result in [json!({}), json!({ "content": "sunny", "later": 1 })] {
        assert_eq!(serve(&mut sidecar, "fetch", result)["is_error"], false);
    }
    assert!(sidecar.seen("notice").is_empty());
    for (result, problem) in [(json!({ "degrees": 3 }), "no `content`"), (json!("sunny"), "result: expected an object")]
    {
        serve(&mut sidecar, "fetch", result);
        assert_holds(&sidecar.notice("badResponse")["message"], problem);
    }
}

#[test]
fn a_name_or_schema_that_the_cli_would_drop_or_confuse_is_refused() {
    let mut sidecar = Launch::new().greeted();
    let long = "a".repeat(115);
    for name in ["", "Bash", "a.b", "a b", "é", "_a", "mcp__a", "mcp____a", "mcp__a___b", "mcp__sidecar__a", &long] {
        assert_bad_param(&mut sidecar, "session.start", json!({ "tools": [host_tool(name)] }), "tools[0].name");
    }
    assert_bad_param(
        &mut sidecar,
        "session.start",
        json!({ "tools": [host_tool("a"), host_tool("a")] }),
        "tools[1].name",
    );
    let clash = json!({ "tools": [host_tool("mcp__a_b__c")], "mcp_servers": { "a.b": { "command": "true" } } });
    assert_bad_param(&mut sidecar, "session.start", clash, "tools[0].name");
    for schema in [json!({}), json!([]), json!({ "type": "string" }), json!({ "type": "object", "required": "a" })] {
        let tools = json!([{ "name": "a", "description": "", "input_schema": schema }]);
        assert_bad_param(&mut sidecar, "session.start", json!({ "tools": tools }), "tools[0].input_schema");
    }
}

#[test]
fn the_model_sees_each_accepted_tool_with_its_schema() {
    let printed =
        [include_str!("../../../fixtures/schemas/pydantic.json"), include_str!("../../../fixtures/schemas/zod.json")];
    let cases = printed.iter().flat_map(|text| serde_json::from_str::<Vec<Value>>(text).unwrap());
    let schemas = cases.map(|mut case| case["schema"].take()).filter(|schema| schema["type"] == "object");
    let tool = |(index, schema)| json!({ "name": format!("t{index}"), "description": "d", "input_schema": schema });
    let mut tools: Vec<_> = schemas.enumerate().map(tool).collect();
    tools.push(host_tool(&"a".repeat(114)));
    let request = next_request(&mut Launch::new().session(json!({ "tools": tools })));
    for tool in tools {
        let name = format!("mcp__sidecar__{}", tool["name"].as_str().unwrap());
        let offered = request["tools"].as_array().unwrap().iter().find(|offered| offered["name"] == name);
        let offered = offered.unwrap_or_else(|| panic!("the model was not offered {tool}"));
        assert_eq!(offered.get("defer_loading"), None);
        assert_eq!(offered["input_schema"]["required"], tool["input_schema"]["required"]);
        assert_eq!(offered["input_schema"]["$defs"], tool["input_schema"]["$defs"]);
    }
}

#[test]
fn a_schema_as_a_library_writes_it_reaches_the_model_or_is_refused_with_the_place() {
    let with = |properties: Value| json!({ "type": "object", "properties": properties });
    let text = json!({ "type": "string" });
    let mut schemas = vec![
        with(json!({ "filter[name]": text, "$top": text, "größe": text, "": text, "a".repeat(65): text })),
        with(json!({ "any": true, "never": false, "unknown": { "ge": 1, "description": null } })),
        with(json!({ "pair": { "type": "array", "items": [text, text], "additionalItems": false } })),
        with(json!({ "positive": { "type": "number", "minimum": 0, "exclusiveMinimum": true } })),
    ];
    for library in
        [include_str!("../../../fixtures/schemas/pydantic.json"), include_str!("../../../fixtures/schemas/zod.json")]
    {
        let cases: Vec<Value> = serde_json::from_str(library).unwrap();
        let objects = cases.into_iter().filter(|case| !case["name"].as_str().unwrap().ends_with(" root"));
        schemas.extend(objects.map(|mut case| case["schema"].take()));
    }
    let declare = |(index, schema): (usize, &Value)| json!({ "name": format!("t{index}"), "description": "d", "input_schema": schema });
    let tools: Vec<_> = schemas.iter().enumerate().map(declare).collect();
    let mut sidecar = Launch::new().session(json!({ "tools": tools, "builtin_tools": [], "allowed_tools": ["t0"] }));
    let input = json!({ "filter[name]": "a", "$top": "b" });
    sidecar.submit(script(json!([call("t0", input.clone())])));
    assert_eq!(sidecar.request("tool.call")["params"]["arguments"], input);
    let offered = last_request(&sidecar)["tools"].take();
    assert_eq!(offered.as_array().unwrap().iter().filter(|tool| holds(&tool["name"], "mcp__")).count(), schemas.len());

    for (property, place) in [
        (json!({ "type": "text" }), "`properties.a.type`"),
        (json!({ "anyOf": [{ "required": true }] }), "`properties.a.anyOf[0].required`"),
        (json!({ "$id": "a#b" }), "`properties.a.$id`"),
        (json!("string"), "`properties.a`"),
    ] {
        let tool = declare((0, &with(json!({ "a": property }))));
        assert_holds(&sidecar.refused("session.start", json!({ "tools": [tool] }))["message"], place);
    }
}
