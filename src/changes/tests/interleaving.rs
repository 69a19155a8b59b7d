//! Two agents, a user, reverts and kills in a random order. Each line that anyone writes is unique, and names its author.

use std::collections::BTreeSet;

use super::*;
use crate::simulation::dice::Dice;

const RUNS: u64 = 1000;
const STEPS: usize = 30;
const FILES: [&str; 4] = ["a", "b", "inner/c", "inner/deep/d"];
const NAMES: [&str; 2] = ["ann", "bob"];

struct Actor {
    agent: TestAgent,
    turns: Vec<Uuid>,
    calls: Vec<PlayedCall>,
}

struct PlayedCall {
    name: String,
    /// `None` for a command.
    file: Option<&'static str>,
    /// The files that it says it writes. A command may write others too.
    named: Vec<&'static str>,
    is_in_background: bool,
}

struct Interleaving {
    site: Site,
    dice: Dice,
    actors: [Actor; 2],
    serial: usize,
    restored: usize,
}

#[test]
fn no_foreign_byte_is_lost_and_every_revert_can_be_taken_back() {
    let restored: usize = (0..RUNS).map(play).sum();
    assert!(restored > RUNS as usize, "only {restored} files were restored");
}

fn play(seed: u64) -> usize {
    let site = Site::new();
    for file in &FILES[..3] {
        site.write(file, (0..8).map(|line| format!("user {file} {line}\n")).collect::<String>());
    }
    let actors = NAMES.map(|name| Actor { agent: site.agent(name), turns: vec![Uuid::new_v4()], calls: Vec::new() });
    let mut run = Interleaving { site, dice: Dice(seed), actors, serial: 0, restored: 0 };
    for _ in 0..STEPS {
        let who = run.dice.below(2);
        match run.dice.below(16) {
            0..=4 => run.begin(who),
            5..=6 => run.write_in_call(who),
            7..=10 => run.end(who),
            11..=12 => run.user_writes(),
            13 if run.dice.one_in(3) => _ = run.kill(who),
            _ => run.revert(who, seed),
        }
    }
    (0..2).for_each(|who| run.revert(who, seed));
    run.restored
}

impl Interleaving {
    fn begin(&mut self, who: usize) {
        self.serial += 1;
        let (actor, name) = (&mut self.actors[who], self.serial.to_string());
        actor.turns.extend(self.dice.one_in(3).then(Uuid::new_v4));
        let file = self.dice.pick(FILES).filter(|_| self.dice.one_in(2));
        let named: Vec<_> =
            FILES.into_iter().filter(|it| file.map_or(!self.dice.one_in(3), |file| file == *it)).collect();
        let reach = file.map_or(naming(&named), |file| Reach::File(file.into()));
        actor.agent.begin(&name, *actor.turns.last().unwrap(), &reach);
        actor.calls.push(PlayedCall { name, file, named, is_in_background: false });
        self.write_in_call(who);
        if self.dice.one_in(2) {
            self.end(who);
        }
    }

    fn end(&mut self, who: usize) {
        let actor = &mut self.actors[who];
        let Some(position) = self.dice.pick(0..actor.calls.len()) else { return };
        let call = &mut actor.calls[position];
        if call.file.is_none() && !call.is_in_background && self.dice.one_in(5) {
            call.is_in_background = true;
            actor.agent.end(&call.name, CallEnding::GoesOn);
        } else {
            actor.agent.end(&actor.calls.remove(position).name, CallEnding::Ran(None));
        }
    }

    fn write_in_call(&mut self, who: usize) {
        let Some(named) = self.dice.pick(self.actors[who].calls.iter().map(|call| call.file)) else { return };
        let file = named.or(self.dice.pick(FILES)).unwrap();
        // A file tool's call is too short for a command to write the same file in it.
        if named.is_some() || self.actors[1 - who].calls.iter().all(|call| call.file != Some(file)) {
            self.edit(NAMES[who], file);
        }
    }

    /// No file system tells who wrote, so the user keeps off the files that a call in the foreground names, and out
    /// of a folder that it may be making for them.
    fn user_writes(&mut self) {
        let file = self.dice.pick(FILES).unwrap();
        let mut calls = self.actors.iter().flat_map(|actor| &actor.calls);
        if calls.all(|call| call.is_in_background || !call.named.iter().any(|named| self.is_near(named, file))) {
            self.edit("user", file);
        }
    }

    fn is_near(&self, named: &str, file: &str) -> bool {
        named == file || named.starts_with("inner") && file.starts_with("inner")
    }

    fn edit(&mut self, author: &str, file: &str) {
        self.serial += 1;
        let path = self.site.work.join(file);
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        match self.dice.below(8) {
            0 => return drop(fs::remove_file(path)),
            1 | 2 if !lines.is_empty() => _ = lines.remove(self.dice.below(lines.len())),
            _ => lines.insert(self.dice.below(lines.len() + 1), format!("{author} {}\r\n", self.serial)),
        }
        self.site.write(file, lines.concat());
    }

    fn kill(&mut self, who: usize) -> TestAgent {
        self.actors[who].calls.clear();
        std::mem::replace(&mut self.actors[who].agent, self.site.agent(NAMES[who]))
    }

    fn foreign_lines(&self, who: usize) -> BTreeSet<(&'static str, String)> {
        let lines_of = |file| {
            let text = fs::read_to_string(self.site.work.join(file)).unwrap_or_default();
            text.split_inclusive('\n').map(|line| (file, line.to_owned())).collect::<Vec<_>>()
        };
        FILES.into_iter().flat_map(lines_of).filter(|(_, line)| !line.starts_with(NAMES[who])).collect()
    }

    fn revert(&mut self, who: usize, seed: u64) {
        while !self.actors[who].calls.is_empty() {
            self.end(who);
        }
        let turn = self.dice.pick(self.actors[who].turns.clone()).filter(|_| !self.dice.one_in(3));
        let request = || turn.map_or(of(Selection::Session), of_turn);
        let (before, foreign) = (self.site.tree(), self.foreign_lines(who));
        let foreseen = self.actors[who].agent.revert(Revert { is_dry_run: true, ..request() });
        assert_eq!(self.site.tree(), before, "seed {seed}: a dry run wrote");

        // The other agent would not learn of the writes of a revert that is only played.
        let is_killed = self.dice.one_in(3) && self.actors[1 - who].calls.is_empty() && !foreseen.restored.is_empty();
        if is_killed {
            let files = self.dice.below(foreseen.restored.len() + 1);
            self.kill(who).revert_partly(request(), files);
        }
        let is_finished = !is_killed || self.dice.one_in(2);
        let undo_id = if is_finished {
            let reverted = self.actors[who].agent.revert(request());
            assert_eq!(
                (&reverted.restored, &reverted.conflicts),
                (&foreseen.restored, &foreseen.conflicts),
                "seed {seed}"
            );
            self.restored += reverted.restored.len();
            reverted.undo_id
        } else {
            self.actors[who].agent.read(None).last_undo_id
        };
        let (after, kept) = (self.site.tree(), self.foreign_lines(who));
        assert!(kept.is_superset(&foreign), "seed {seed}: lost {:?}", foreign.difference(&kept));
        if undo_id.is_none() {
            return assert_eq!(after, before, "seed {seed}: it wrote, and gave no way back");
        }
        let undone = self.actors[who].agent.revert(undoing(undo_id));
        assert_eq!(self.site.tree(), before, "seed {seed}: the revert was not taken back exactly");
        if undone.undo_id.is_some() && !self.dice.one_in(3) {
            self.actors[who].agent.revert(undoing(undone.undo_id));
            assert_eq!(self.site.tree(), after, "seed {seed}: the undo was not taken back exactly");
        }
    }
}
