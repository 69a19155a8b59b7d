//! Plays the recipes of `docs/guide.md`, as they are printed there.

#[allow(dead_code, reason = "the conformance runner uses the rest")]
#[path = "../../conformance/pattern.rs"]
mod pattern;

use super::*;

const GUIDE: &str = include_str!("../../../docs/guide.md");
const SCRIPT: &str = include_str!("../../../docs/guide-script.json");

fn frame_lines(section: &str) -> impl Iterator<Item = &str> {
    section.split("```frames\n").skip(1).flat_map(|block| block.lines().take_while(|line| *line != "```"))
}

/// The frame with only the members that the guide shows.
fn cut_down(frame: &Value, shown: &Value) -> Value {
    match (frame, shown) {
        (Value::Object(members), Value::Object(shown)) => {
            members.iter().filter_map(|(key, member)| Some((key, cut_down(member, shown.get(key)?)))).collect()
        }
        (Value::Array(items), _) => items.iter().enumerate().map(|(at, item)| cut_down(item, &shown[at])).collect(),
        _ => frame.clone(),
    }
}

fn play(recipe: &str) {
    let rules = serde_json::from_str::<Value>(SCRIPT).unwrap()["rules"].take();
    let (mut sidecar, mut bindings) = (Launch::new().rules(rules).spawn(), pattern::Bindings::default());
    let mut next_in_order = 0;
    for line in frame_lines(GUIDE.split("\n## ").next().unwrap()).chain(frame_lines(recipe)) {
        let (mark, frame) = line.split_once(' ').unwrap();
        if mark == ">" {
            sidecar.send_raw(bindings.fill(frame) + "\n");
            continue;
        }
        let shown: Value = serde_json::from_str(frame).unwrap();
        let from = if mark == "~" { 0 } else { next_in_order };
        let position = loop {
            match sidecar.frames().iter().skip(from).position(|frame| bindings.fits(&shown, &cut_down(frame, &shown))) {
                Some(found) => break from + found,
                None => _ = sidecar.wait(line, |_| true),
            }
        };
        next_in_order = next_in_order.max(position + 1);
    }
    assert_eq!(sidecar.frames().iter().find(|frame| frame["error"].is_object()), None);
}

#[test]
fn each_recipe_plays_as_printed() {
    let recipes: Vec<_> =
        GUIDE.split("\n## ").skip(1).filter(|section| frame_lines(section).next().is_some()).collect();
    assert_eq!(recipes.len(), 6);
    recipes.into_iter().for_each(play);
}
