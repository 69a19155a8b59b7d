//! `usage.updated`, `quota.updated`, and the costs that add up.

use crate::harness::*;

fn usd(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_close(left: f64, right: f64) {
    assert!(left > 0.0 && (left - right).abs() < 1e-9, "{left} is not {right}");
}

#[test]
fn each_reply_has_one_update_and_the_models_add_up() {
    let mut s = Launch::new().shell_session();
    let turn = s.submit(script(json!([held_bash("go"), "done"])));
    let first = s.event("usage.updated");
    assert_eq!(first["context_tokens"], TOKENS_PER_CALL);
    assert!(first["max_context_tokens"].as_u64() >= Some(200_000));
    s.open("go");
    let completed = s.completed(&turn);
    let costs = s.each("usage.updated", "cost_usd");
    assert_eq!(costs.len(), 2);
    assert_close(usd(&costs[0]) * 2.0, usd(&costs[1]));
    assert_close(usd(&costs[1]), usd(&completed["cost_usd"]));

    let mut helper = subagent(json!(["helped"]), false);
    helper["input"]["model"] = "haiku".into();
    let completed = s.turn(script(json!([helper, "done"])));
    let models = completed["model_usage"].as_object().unwrap();
    assert_eq!(models.len(), 2);
    assert_close(models.values().map(|model| usd(&model["cost_usd"])).sum(), usd(&completed["cost_usd"]));

    s.turn("/clear");
    let (cleared, state) = (s.seen("usage.updated").pop().unwrap(), s.state());
    assert_eq!((&cleared["context_tokens"], &cleared["cost_usd"]), (&json!(0), &state["cost_usd"]));
}

#[test]
fn a_resume_and_a_fork_tell_the_whole_cost_with_a_cut_turn() {
    let mut s = Launch::new().shell_session();
    let first = s.turn(says("one"));
    let (id, one_reply) = (&first["session_id"], usd(&first["cost_usd"]));
    s.submit(script(json!([held_bash("never")])));
    s.reach("never");
    s.call("session.close", json!({}));
    for fork in [true, false] {
        let state = s.call("session.resume", json!({ "session_id": id, "fork": fork }));
        assert_eq!(state["cost_usd"], 0.0);
        assert_close(usd(&state["total_cost_usd"]), 2.0 * one_reply);
        let turn = s.submit(script(json!([bash("echo hi"), "done"])));
        s.completed(&turn);
        let updates = s.seen("usage.updated");
        assert!(usd(&updates[updates.len() - 2]["cost_usd"]) <= 2.0 * one_reply + 1e-9);
        assert_close(usd(&updates[updates.len() - 1]["total_cost_usd"]), 4.0 * one_reply);
        s.call("session.close", json!({}));
    }
}

#[test]
fn what_a_killed_cli_had_spent_stays_in_the_total() {
    let mut s = Launch::new().shell_session();
    let turn = s.submit(script(json!([held_bash("never")])));
    let one_reply = usd(&s.event("usage.updated")["cost_usd"]);
    s.reach("never");
    s.kill_cli();
    s.completed(&turn);
    s.turn(says("again"));
    assert_close(usd(&s.state()["total_cost_usd"]), 2.0 * one_reply);
}

#[test]
fn the_categories_of_the_context_add_up_by_kind() {
    let context = Launch::new().session(json!({})).call("session.context", json!({}));
    let categories = context["categories"].as_array().unwrap();
    let sum = |kinds: &[&str]| -> u64 {
        let wanted = categories.iter().filter(|category| kinds.contains(&category["kind"].as_str().unwrap()));
        wanted.map(|category| category["tokens"].as_u64().unwrap()).sum()
    };
    assert_eq!(context["tokens"], sum(&["used"]));
    assert_eq!(context["max_tokens"], sum(&["used", "free", "buffer"]));
}

#[test]
fn a_rewind_across_a_compaction_keeps_the_whole_cost_for_the_next_open() {
    for goes_on in [false, true] {
        let mut s = Launch::new().session(json!({}));
        let id = s.turn("one")["session_id"].take();
        let second = s.turn("two")["turn_id"].take();
        s.turn("/compact");
        s.call("session.rewind", json!({ "before_turn": second }));
        if goes_on {
            s.turn("three");
        }
        let total = usd(&s.state()["total_cost_usd"]);
        s.call("session.close", json!({}));
        assert_close(usd(&s.call("session.open", json!({ "session_id": id }))["total_cost_usd"]), total);
        let more = usd(&s.turn("four")["cost_usd"]);
        assert_close(usd(&s.state()["total_cost_usd"]), total + more);
    }
}
