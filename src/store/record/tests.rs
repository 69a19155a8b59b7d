//! What a record reads as, whole and damaged.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use uuid::Uuid;

use super::memory::Restrictions;
use super::*;
use crate::json;
use crate::store::id::{SessionId, TranscriptId};
use crate::wire::input::Mode;
use crate::wire::turn::Origin;

const TURN: Uuid = Uuid::from_u128(7);

fn denying(rule: &str) -> Note {
    Note::Restrictions(Box::new(Restrictions { disallowed_tools: vec![rule.into()], ..Restrictions::default() }))
}

fn written() -> (TempDir, RecordFolder) {
    let own_dir = TempDir::new().unwrap();
    let folder = RecordFolder::new(own_dir.path().into(), SessionId(Uuid::from_u128(1)));
    let accepted = Accepted { turn_id: TURN, mode: Mode::Queue, literal: false };
    let notes = vec![
        denying("Read"),
        Note::Prompt { accepted, content: json::raw(&"WALNUT"), is_first: true },
        denying("Bash"),
        Note::Entry(RecordEntry::Transcript { id: TranscriptId(Uuid::from_u128(2)), replaces: false }),
        Note::Entry(RecordEntry::Started { turn_id: TURN, origin: Origin::Host }),
    ];
    folder.write(Path::new("/work"), notes).unwrap();
    (own_dir, folder)
}

#[test]
fn a_prompt_is_kept_beside_the_record_until_it_is_stored() {
    let (_own_dir, folder) = written();
    let before = fs::read_to_string(folder.file()).unwrap();
    assert_eq!(folder.prompt(TURN).unwrap().unwrap().get(), r#""WALNUT""#);
    folder.write(Path::new("/work"), vec![Note::PromptStored(TURN)]).unwrap();
    assert!(folder.prompt(TURN).unwrap().is_none() && !before.contains("WALNUT"));
    assert_eq!(fs::read_to_string(folder.file()).unwrap(), before);
}

#[test]
fn a_torn_line_about_a_turn_costs_only_that_line() {
    let (_own_dir, folder) = written();
    let whole = fs::read(folder.file()).unwrap();
    fs::write(folder.file(), &whole[..whole.len() - 20]).unwrap();
    folder.write(Path::new("/work"), vec![Note::Entry(RecordEntry::Dropped { turn_ids: vec![TURN] })]).unwrap();
    let record = folder.read(Depth::Whole);
    assert_eq!((record.may_lack_restrictions, record.last_started), (false, None));
    assert!(record.turn(TURN).unwrap().is_dropped && record.memory.restrictions.disallowed_tools == ["Bash"]);
}

#[test]
fn a_record_with_other_line_ends_reads_the_same() {
    let (_own_dir, folder) = written();
    fs::write(folder.file(), fs::read_to_string(folder.file()).unwrap().replace('\n', "\r\n")).unwrap();
    let record = folder.read(Depth::Whole);
    assert_eq!((record.may_lack_restrictions, record.parts.len(), record.last_started), (false, 2, Some(TURN)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_never_lifts_a_restriction_in_silence(at in 0..2000_usize, length in 1..600_usize, byte in any::<u8>()) {
        let (_own_dir, folder) = written();
        let mut bytes = fs::read(folder.file()).unwrap();
        let at = at % bytes.len();
        bytes.iter_mut().skip(at).take(length).for_each(|old| *old = byte);
        fs::write(folder.file(), bytes).unwrap();
        let record = folder.read(Depth::Whole);
        prop_assert!(record.may_lack_restrictions || record.memory.restrictions.disallowed_tools == ["Bash"]);
    }
}

#[test]
fn a_record_that_lost_its_newest_restrictions_with_its_end_says_so() {
    let (_own_dir, folder) = written();
    let whole = fs::read_to_string(folder.file()).unwrap();
    let first_lines: String = whole.split_inclusive('\n').take_while(|line| !line.contains("Bash")).collect();
    fs::write(folder.file(), first_lines).unwrap();
    assert!(folder.read(Depth::Whole).may_lack_restrictions);
    folder.write(Path::new("/work"), vec![denying("Edit")]).unwrap();
    assert!(!folder.read(Depth::Whole).may_lack_restrictions);
}
