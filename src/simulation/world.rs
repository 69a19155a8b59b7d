//! The property test: a host, a driver and CLIs take their steps in a random order, and every promise must hold.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use uuid::Uuid;

use super::cli::SimulatedCli;
use super::dice::Dice;
use super::host::{Host, session_id};
use super::promises::{ensure, text};
use super::rig::Rig;
use super::screen::Screen;
use crate::controller::actions::{Action, Report, Signal};
use crate::controller::chores::{ChangesWork, Chore, ChoreId, StoreRequest};
use crate::controller::context::Key;
use crate::controller::{Input, Policy};
use crate::hub::LogLimits;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Op;

const QUICK_CASES: u32 = 100;
const MAX_STEPS_TO_REST: usize = 20_000;
/// Longer than any deadline of the controller.
const LONG_WAIT: Duration = Duration::from_secs(200);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reliability {
    Faithful,
    /// Each CLI spoils one line at most, and none of the control channel. No turn may hang on that.
    OneSlip,
    /// It also freezes. The host may have to interrupt.
    Unreliable,
}

#[derive(Default)]
struct Process {
    cli: SimulatedCli,
    is_up: bool,
    resumes: bool,
    /// A signal will end it.
    is_doomed: bool,
    /// It does nothing more, and only SIGKILL ends it.
    is_frozen: bool,
    is_stalled: bool,
    has_slipped: bool,
    last_line: String,
}

struct World {
    rig: Rig,
    host: Host,
    output: Reliability,
    processes: BTreeMap<Key, Process>,
    /// Cuts to find, and releases.
    chores: Vec<(Key, Action)>,
    /// What each reading of a timeline will give.
    windows: BTreeMap<ChoreId, Value>,
}

impl World {
    fn step(&mut self, dice: &mut Dice) {
        match dice.below(100) {
            0..=34 => self.host.request(&mut self.rig, dice),
            35..=44 => _ = self.host.answer(&mut self.rig, dice),
            45..=49 => self.rig.wait(Duration::from_millis([10, 1000, 3000, 6000, 61_000][dice.below(5)])),
            50..=55 => self.fault(dice),
            _ => {
                for _ in 0..1 << dice.below(6) {
                    self.drive(true, dice);
                }
            }
        }
        self.take_actions();
        if dice.one_in(2) {
            self.rig.visit(session_id(dice.below(self.host.sessions)), dice);
        }
    }

    fn take_actions(&mut self) {
        for (key, action) in std::mem::take(&mut self.rig.actions) {
            match (action, self.processes.get_mut(&key)) {
                (Action::Launch(plan), _) => {
                    self.processes.insert(key, Process { resumes: !plan.is_new, ..Process::default() });
                }
                (Action::Write(line), Some(process)) => {
                    process.cli.stdin.push_back(serde_json::from_slice(&line).unwrap())
                }
                (Action::Signal(Signal::Terminate), Some(process)) => process.is_doomed |= !process.is_frozen,
                (Action::Signal(Signal::Kill), Some(process)) => process.is_doomed = true,
                (Action::Write(_) | Action::Signal(_), _) => {}
                (Action::Do(id, Chore::Serve(request)), _) if matches!(request.op, Op::Timeline(_)) => {
                    self.windows.insert(id, self.stored_now(&request));
                    self.chores.push((key, Action::Do(id, Chore::Serve(request))));
                }
                (chore, _) => self.chores.push((key, chore)),
            }
        }
    }

    /// The store has what was finished when its reading began, which is out of date by the time of the response.
    fn stored_now(&self, request: &StoreRequest) -> Value {
        let screen = request.session.as_ref().and_then(|place| self.rig.screens.get(&place.id.to_string()));
        let mut items = screen.map(Screen::items).unwrap_or_default();
        items.retain(|item| item["status"] != "queued" && (item["status"] != "running" || item["role"] == "tool"));
        let window =
            json!({ "store": 0, "is_of_open_session": request.is_open, "items": items, "floor": 0, "places": [] });
        json!({ "window": window.to_string() })
    }

    fn fault(&mut self, dice: &mut Dice) {
        let Some((&key, process)) = dice.pick(self.processes.iter_mut()) else { return };
        match dice.below(4) {
            _ if !process.is_up => self.exit(key, ""),
            0 => self.exit(key, if dice.one_in(4) { "exit code 1: No conversation found" } else { "signal 9" }),
            1 if self.output == Reliability::Unreliable => process.is_frozen = true,
            2 if !std::mem::replace(&mut process.is_stalled, true) => self.rig.report(key, "stalled", Report::Stalled),
            _ => self.rig.report(key, "line too long", Report::LineTooLong),
        }
    }

    fn exit(&mut self, key: Key, why: &str) {
        let process = self.processes.remove(&key).unwrap();
        if !process.is_up {
            let refusal = Refusal::new(ErrorCode::CliNotFound, "no CLI");
            return self.rig.report(key, "launch failed", Report::LaunchFailed(refusal));
        }
        if process.is_stalled {
            self.rig.report(key, "resumed", Report::Resumed);
        }
        self.rig.report(key, &format!("exited with {why}"), Report::Exited { why: why.into() });
    }

    /// One step of the driver or of a CLI. Returns false if none has any.
    fn drive(&mut self, may_slip: bool, dice: &mut Dice) -> bool {
        self.take_actions();
        let mut keys: Vec<_> = self.processes.keys().copied().collect();
        let first = dice.below(keys.len());
        keys.rotate_left(first);
        dice.one_in(4) && self.do_chore(dice)
            || keys.into_iter().any(|key| self.run_process(key, may_slip, dice))
            || self.do_chore(dice)
    }

    fn do_chore(&mut self, dice: &mut Dice) -> bool {
        let Some(position) = dice.pick(0..self.chores.len()) else { return false };
        match self.chores.remove(position) {
            (key, Action::Do(id, chore)) => match self.windows.remove(&id).or_else(|| product_of(&chore, dice)) {
                Some(mut product) => {
                    product["chore"] = id.into();
                    self.rig.recorded(key, "done", &product);
                }
                None => {
                    self.rig.recorded(key, "not_done", &json!({ "chore": id, "error": { "message": "disk full" } }))
                }
            },
            (key, Action::Note(_)) if dice.one_in(50) => self.rig.recorded(key, "not_recorded", &json!({})),
            (key, Action::Preview { cli_request_id, .. }) => {
                self.rig.recorded(key, "previewed", &json!({ "request_id": cli_request_id }));
            }
            (key, Action::LookUp(_)) => {
                let kind = if dice.one_in(6) { "look_up_failed" } else { "looked_up" };
                self.rig.recorded(key, kind, &json!({ "resumed": true }));
            }
            (key, Action::ListShells(_)) => self.rig.recorded(key, "shells", &json!({})),
            (_, Action::CheckMentions(_) | Action::Note(_) | Action::GiveUp(_)) => {}
            (key, _) => self.rig.report(key, "released", Report::Released),
        }
        true
    }

    fn run_process(&mut self, key: Key, may_slip: bool, dice: &mut Dice) -> bool {
        let process = self.processes.get_mut(&key).unwrap();
        if process.is_doomed && dice.one_in(3) {
            self.exit(key, "a signal");
        } else if !std::mem::replace(&mut process.is_up, true) {
            self.rig.recorded(key, "launched", &json!({ "resumed": process.resumes }));
        } else if std::mem::take(&mut process.is_stalled) {
            self.rig.report(key, "resumed", Report::Resumed);
        } else if !process.is_frozen && (process.cli.stdout.is_empty() || dice.one_in(4)) && process.cli.step(dice) {
        } else if let Some(frame) = process.cli.stdout.pop_front() {
            let slips = match self.output {
                Reliability::Faithful => false,
                Reliability::OneSlip => !process.has_slipped && !text(&frame["type"]).starts_with("control"),
                Reliability::Unreliable => true,
            };
            let slips = slips && may_slip && dice.one_in(12);
            process.has_slipped |= slips;
            let earlier = std::mem::replace(&mut process.last_line, frame.to_string());
            let lines = if slips { spoil(frame, earlier, dice) } else { vec![frame.to_string()] };
            for line in &lines {
                self.rig.line(key, line);
            }
        } else if process.is_doomed || process.cli.has_ended {
            self.exit(key, "exit code 0");
        } else {
            return false;
        }
        true
    }

    /// Lets all happen that will, with no further fault, and no request but the host's answers.
    fn come_to_rest(&mut self, host_answers: bool, dice: &mut Dice) {
        let began = self.rig.now;
        let rests = (0..MAX_STEPS_TO_REST).any(|_| {
            !(self.drive(false, dice)
                || host_answers && (self.host.answer(&mut self.rig, dice) || self.rig.attend())
                || self.rig.tick_by(self.rig.last_progress().max(began) + LONG_WAIT))
        });
        self.rig.check(ensure(rests, "it never comes to rest"));
    }

    /// As a user would who sees nothing move.
    fn give_up(&mut self, dice: &mut Dice) {
        let is_raw = |request: &&Value| request["op"] == "cli.control";
        for request in self.rig.promises.open_requests().filter(is_raw).cloned().collect::<Vec<_>>() {
            self.rig.request("request.cancel", json!({ "id": request["id"] }));
        }
        for number in 0..self.host.sessions {
            self.rig.request("turn.interrupt", json!({ "session_id": session_id(number), "stop_tasks": true }));
        }
        self.come_to_rest(true, dice);
    }

    fn finish(&mut self, dice: &mut Dice) {
        match dice.below(4) {
            0 => self.rig.feed("shutdown".into(), Input::Shutdown),
            1 if self.output == Reliability::Faithful => self.rig.feed("drain".into(), Input::Drain),
            2 => {
                self.rig.feed("shutdown".into(), Input::Shutdown);
                for _ in 0..dice.below(8) {
                    self.drive(true, dice);
                }
                self.rig.feed("abandon".into(), Input::Abandon);
                self.rig.check_all_ended();
            }
            _ => {
                self.come_to_rest(true, dice);
                if self.output == Reliability::Unreliable {
                    for _ in 0..3 {
                        self.give_up(dice);
                    }
                }
                self.rig.check(self.rig.promises.no_turn_or_request_is_open());
                if self.output == Reliability::Faithful {
                    self.rig.check(self.rig.promises.nothing_is_open());
                }
                self.rig.feed("shutdown".into(), Input::Shutdown);
            }
        }
        self.come_to_rest(false, dice);
        self.rig.check_all_ended();
    }
}

/// What comes of a chore, as a recording holds it. `None` if it fails.
fn product_of(chore: &Chore, dice: &mut Dice) -> Option<Value> {
    let unfinished = |dice: &mut Dice| {
        let [cut, queued] = [(); 2].map(|()| Uuid::from_u64_pair(0xc, dice.roll()));
        let prompts = json!([[{ "turn_id": queued, "mode": "queue", "literal": false }, "go"]]);
        let work = json!({ "has_cut_turn": dice.one_in(2), "cut_turn": cut, "prompts": prompts });
        if dice.one_in(2) { work } else { json!({}) }
    };
    let product = match chore {
        Chore::Recall { wants_unfinished: true, .. } => {
            json!({ "recalled": { "is_stored": true, "unfinished": unfinished(dice) } })
        }
        Chore::Recall { .. } | Chore::Fork(_) => {
            json!({ "recalled": { "is_stored": !dice.one_in(8), "may_lack_restrictions": dice.one_in(8) } })
        }
        Chore::ReadUnfinished(_) => json!({ "unfinished": unfinished(dice) }),
        Chore::FindCut { place, before_turn } => {
            let kept = json!({ "source": place.transcript_id, "position": { "end": 0, "next": "Nothing" } });
            json!({ "cut": {
                "removed_turns": [before_turn], "text": "go", "target": before_turn, "checkpoint": { "At": before_turn },
                "undoes_compaction": dice.one_in(3), "kept": kept,
            }})
        }
        Chore::ReplaceTranscript { .. } | Chore::Await(..) | Chore::WaitUntil { .. } => json!({}),
        Chore::ReadLayout(_) | Chore::FindInstructions { .. } => json!({}),
        Chore::Changes(chore) => match chore.work {
            ChangesWork::Rewind { .. } => json!({ "reverted": { "restored": [], "conflicts": [], "not_covered": [] } }),
            _ => json!({ "captured": {} }),
        },
        Chore::Review(_) => json!({ "reviewed": { "needs_new_cli": dice.one_in(2), "wants_new_cli": dice.one_in(3) } }),
        Chore::ReadOutputEnd(_) => json!({ "text": "the end" }),
        // Only the order of the responses is checked.
        Chore::Serve(_) => json!({ "op": "session.delete", "result": "{}" }),
    };
    (!dice.one_in(10)).then_some(product)
}

/// The lines that arrive in place of this frame.
fn spoil(mut frame: Value, earlier: String, dice: &mut Dice) -> Vec<String> {
    let line = frame.to_string();
    match dice.below(5) {
        0 => vec![],
        1 => vec![line.clone(), line],
        2 => vec![line, earlier],
        3 => vec![crate::json::prefix(&line, dice.below(line.len())).into()],
        _ => {
            garble(&mut frame, dice);
            vec![frame.to_string()]
        }
    }
}

fn garble(value: &mut Value, dice: &mut Dice) {
    let member = match value {
        Value::Object(members) => dice.pick(members.values_mut()),
        Value::Array(items) => dice.pick(items),
        _ => None,
    };
    match member {
        Some(member) if dice.one_in(3) => *member = if dice.one_in(2) { Value::Null } else { json!([1]) },
        Some(member) => garble(member, dice),
        None => *value = Value::Null,
    }
}

fn play(output: Reliability, make_rig: fn(Policy) -> Rig, seed: u64, steps: &[u64]) {
    let dice = &mut Dice(seed);
    let policy = Policy {
        allow_bypass: false,
        sleep_after: dice.one_in(2).then(|| Duration::from_secs([0, 2, 30][dice.below(3)])),
        max_awake: dice.one_in(2).then(|| 1 + dice.below(2)),
    };
    let (rig, host) = (make_rig(policy), Host::new(1 + dice.below(3)));
    let mut world =
        World { rig, host, output, processes: BTreeMap::new(), chores: Vec::new(), windows: BTreeMap::new() };
    for number in 0..world.host.sessions {
        world.host.open(number, &mut world.rig, dice);
    }
    let ending = &mut Dice(dice.roll());
    for _ in 0..dice.below(60) {
        world.drive(false, dice);
    }
    for step in steps {
        world.step(&mut Dice(*step));
    }
    world.finish(ending);
}

fn steps() -> impl Strategy<Value = Vec<u64>> {
    prop::collection::vec(any::<u64>().no_shrink(), 0..120)
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.
fn config() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { config.cases } else { QUICK_CASES };
    ProptestConfig { rng_seed, cases, ..config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn with_a_faithful_cli_all_work_ends_by_itself(seed in any::<u64>().no_shrink(), steps in steps()) {
        play(Reliability::Faithful, Rig::new, seed, &steps);
    }

    #[test]
    fn a_spoilt_line_costs_only_that_line(seed in any::<u64>().no_shrink(), steps in steps()) {
        play(Reliability::OneSlip, Rig::new, seed, &steps);
    }

    #[test]
    fn an_unreliable_cli_breaks_no_promise(seed in any::<u64>().no_shrink(), steps in steps()) {
        play(Reliability::Unreliable, Rig::new, seed, &steps);
    }

    #[test]
    fn a_daemons_hosts_come_and_go_and_miss_nothing(seed in any::<u64>().no_shrink(), steps in steps()) {
        // The logs are so small that they overflow within a turn.
        let daemon = |policy| Rig::daemon(policy, LogLimits { session_bytes: 3000, total_bytes: 5000 });
        play(Reliability::Faithful, daemon, seed, &steps);
    }
}
