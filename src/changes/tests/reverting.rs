//! What a revert leaves alone.

use super::*;
use crate::wire::changes::ConflictReason;

fn reasons(reverted: &Reverted) -> Vec<(&str, ConflictReason)> {
    reverted.conflicts.iter().map(|conflict| (&*conflict.path, conflict.reason)).collect()
}

#[test]
fn later_work_is_merged_or_its_file_stays() {
    let site = Site::new();
    site.write("merged", "1\n2\n3\n4\n5\n");
    site.write("clashing", "old\n");
    let mut agent = site.agent("a");
    let turn = agent.command(|| {
        site.write("merged", "agent\n2\n3\n4\n5\n");
        ["clashing", "added"].iter().for_each(|name| site.write(name, "agent\n"));
    });
    agent.command(|| site.write("merged", "agent\n2\nlater\n4\n5\n"));
    site.write("merged", "agent\n2\nlater\n4\nuser\n");
    site.write("clashing", "user\n");
    site.write("added", "agent\nuser\n");
    let reverted = agent.revert(of_turn(turn));
    assert_eq!(reasons(&reverted), ["added", "clashing"].map(|path| (path, ConflictReason::ChangedSince)));
    assert_eq!(
        ["merged", "clashing", "added"].map(|it| site.text(it)),
        ["1\n2\nlater\n4\nuser\n", "user\n", "agent\nuser\n"]
    );
    assert_eq!(agent.revert(of(Selection::Session)).restored, ["merged"]);
    assert_eq!(site.text("merged"), "1\n2\n3\n4\nuser\n");
    assert_eq!(agent.revert(of(Selection::Session)).undo_id, None);
}

#[test]
#[cfg(unix)]
fn no_link_is_followed_out_of_place() {
    let site = Site::new();
    site.run("mkdir folder ../elsewhere; echo old | tee folder/file >file");
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("echo new | tee folder/file file >../elsewhere/file"));
    site.run("rm -r folder file; ln -s ../elsewhere folder; ln -s ../elsewhere/file file");
    let reverted = agent.revert(of_turn(turn));
    assert_eq!(reasons(&reverted), [("file", ConflictReason::ChangedSince), ("folder/file", ConflictReason::Blocked)]);
    assert_eq!(site.text("../elsewhere/file"), "new\n");
}

#[test]
fn a_store_from_elsewhere_writes_only_in_its_folder() {
    let (site, turn) = (Site::new(), Uuid::new_v4());
    let mut agent = site.agent("a");
    for name in ["../outside", ".git/config", "inside"] {
        site.write(name, "old");
        agent.call(turn, &Reach::File(name.into()), || site.write(name, "new"));
    }
    assert_eq!(agent.revert(Revert { is_dry_run: true, ..of_turn(turn) }).restored.len(), 3);
    fs::remove_dir_all(agent.tracker.store.local("")).unwrap();
    let reverted = site.agent("a").revert(of_turn(turn));
    assert_eq!((reverted.restored, reverted.not_covered.len()), (vec!["inside".to_owned()], 2));
}

#[test]
fn a_damaged_version_is_named_and_never_written() {
    let site = Site::new();
    site.write("file", "the old text");
    let turn = site.agent("a").command(|| site.write("file", "new"));
    let pack = site.root.path().join("config/a/versions.pack");
    let mut bytes = fs::read(&pack).unwrap();
    let at = memchr::memmem::find(&bytes, b"old").unwrap();
    bytes[at] = b'x';
    fs::write(pack, bytes).unwrap();
    let reverted = site.agent("a").revert(of_turn(turn));
    assert_eq!((reverted.not_covered[0].reason, &*site.text("file")), (NotCoveredReason::CaptureFailed, "new"));
}

#[test]
#[cfg(unix)]
fn a_folder_comes_back_no_more_open_than_it_was() {
    let site = Site::new();
    site.run("mkdir -p closed/empty unseen; touch closed/file unseen/file; chmod 500 closed");
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("chmod 700 closed; rm -r closed unseen/file"));
    site.run("rmdir unseen");
    assert_eq!(agent.revert(of_turn(turn)).restored, ["closed/empty/", "closed/file", "unseen/file"]);
    let mode = |name| stamp::stamp_of(&site.work.join(name)).unwrap().mode & 0o777;
    assert_eq!(["closed", "unseen"].map(mode), [0o500, 0o700]);
    site.run("chmod 700 closed");
}

/// On macOS and Windows the old name still leads to the file.
#[test]
fn a_rename_that_changes_only_the_case_is_taken_back() {
    let site = Site::new();
    ["lower", "UPPER", "folder/file"].iter().for_each(|name| site.write(name, name));
    let (mut agent, before) = (site.agent("a"), site.tree());
    let turn = agent.command(|| {
        for (from, to) in [("lower", "LOWER"), ("UPPER", "upper"), ("folder", "Folder")] {
            fs::rename(site.work.join(from), site.work.join(to)).unwrap();
        }
    });
    assert_eq!(agent.revert(of_turn(turn)).conflicts, []);
    assert_eq!(site.tree(), before);
}

#[test]
fn a_read_only_file_is_replaced_or_removed() {
    let site = Site::new();
    site.write("edited", "old");
    let (mut agent, before) = (site.agent("a"), site.tree());
    let turn = agent.command(|| {
        for name in ["edited", "added"] {
            site.write(name, "new");
            let mut permissions = site.work.join(name).metadata().unwrap().permissions();
            permissions.set_readonly(true);
            fs::set_permissions(site.work.join(name), permissions).unwrap();
        }
    });
    assert_eq!(agent.revert(of_turn(turn)).conflicts, []);
    assert_eq!(site.tree(), before);
}

#[test]
fn no_spelling_of_a_repositorys_data_passes_for_a_file_of_the_folder() {
    for key in [".GIT/config", "a/.git./config", "GIT~1/config", ".g\u{200c}it/config", "a//b", "a/./b", "/a", ""] {
        assert!(!workspace::is_own(key), "{key}");
    }
    assert!([".gitignore", "a/b/", "é"].into_iter().all(workspace::is_own));
}

#[test]
fn a_fork_has_no_text_of_the_turns_that_it_lacks() {
    let site = Site::new();
    let mut agent = site.agent("a");
    agent.command(|| site.write("kept", "apple"));
    let cut = agent.command(|| site.write("walnut", "walnut"));
    let undo_id = agent.revert(of_turn(cut)).undo_id;
    agent.revert(undoing(undo_id));
    let [source, fork] = ["a", "fork"].map(|name| site.root.path().join("config").join(name));
    copy_store(&source, &fork, [cut].into()).unwrap();
    for name in [store::JOURNAL, store::PACK] {
        assert!(!String::from_utf8_lossy(&fs::read(fork.join(name)).unwrap()).contains("walnut"), "{name}");
    }
    assert_eq!(site.agent("fork").revert(of(Selection::Session)).restored, ["kept"]);
}

#[test]
fn what_a_revert_overwrites_is_kept_anew_if_its_earlier_copy_is_damaged() {
    let site = Site::new();
    site.write("file", "1\n2\n3\n4\n");
    let turn = site.agent("a").command(|| site.write("file", "agent\n2\n3\n4\n"));
    site.agent("a").command(|| site.write("file", "agent\n2\n3\nlater\n"));
    let pack = site.root.path().join("config/a/versions.pack");
    let mut bytes = fs::read(&pack).unwrap();
    let at = memchr::memmem::find(&bytes, b"later").unwrap();
    bytes[at] = b'x';
    fs::write(pack, bytes).unwrap();
    let undo_id = site.agent("a").revert(of_turn(turn)).undo_id;
    site.agent("a").revert(undoing(undo_id));
    assert_eq!(site.text("file"), "agent\n2\n3\nlater\n");
}

#[test]
fn a_moved_file_stays_where_it_is_if_its_departure_is_uncertain() {
    let site = Site::new();
    site.write("old", "text");
    let mut agent = site.agent("a");
    let rename = || fs::rename(site.work.join("old"), site.work.join("new")).unwrap();
    let turn = agent.command_with(&naming(&["new"]), rename);
    assert_eq!(reasons(&agent.revert(of_turn(turn))), ["new", "old"].map(|path| (path, ConflictReason::Uncertain)));
    assert_eq!(site.text("new"), "text");
}

#[test]
fn what_travels_has_no_text_of_files_outside_the_folder() {
    let site = Site::new();
    let (mut agent, names) = (site.agent("a"), ["../outside", ".git/config"]);
    names.iter().for_each(|name| site.write(name, "token"));
    let turn = agent.command_with(&naming(&[names[0], names[1], "inside"]), || {
        names.iter().for_each(|name| site.write(name, "token, more"));
        site.write("inside", "new");
    });
    let undo_id = agent.revert(of_turn(turn)).undo_id;
    assert_eq!(names.map(|name| site.text(name)), ["token"; 2]);
    agent.revert(undoing(undo_id));
    assert!(
        !String::from_utf8_lossy(&fs::read(site.root.path().join("config/a/versions.pack")).unwrap()).contains("token")
    );
    fs::remove_dir_all(agent.tracker.store.local("")).unwrap();
    let read = site.agent("a").read(Some(turn));
    let imported = read.not_covered.iter().filter(|it| it.message == gap::Gap::Elsewhere.at("").message);
    assert_eq!((read.files.len(), imported.count()), (1, 2));
}

#[test]
fn a_fork_has_no_text_of_later_turns_through_the_revert_of_an_earlier_one() {
    let site = Site::new();
    site.write("file", "1\n2\n3\n4\n");
    let mut agent = site.agent("a");
    let kept = agent.command_with(&naming(&["file", "../kept"]), || {
        ["file", "../kept"].iter().for_each(|name| site.write(name, "apple\n2\n3\n4\n"));
    });
    let cut = agent.command_with(&naming(&["file", "../walnut"]), || {
        ["file", "../walnut"].iter().for_each(|name| site.write(name, "apple\n2\n3\nwalnut\n"));
    });
    let undo_id = agent.revert(of_turn(kept)).undo_id;
    agent.revert(undoing(undo_id));
    let [source, fork] = ["a", "fork"].map(|name| site.root.path().join("config").join(name));
    copy_store(&source, &fork, [cut].into()).unwrap();
    for name in [store::JOURNAL, store::PACK, "local/versions.pack", "local/outside.jsonl"] {
        assert!(!String::from_utf8_lossy(&fs::read(fork.join(name)).unwrap()).contains("walnut"), "{name}");
    }
    assert_eq!(site.agent("fork").revert(of(Selection::Session)).restored.len(), 2);
    assert_eq!(site.text("file"), "1\n2\n3\nwalnut\n");
}

#[test]
#[cfg(unix)]
fn a_file_that_was_moved_in_stays_unless_its_bytes_are_somewhere_else() {
    let site = Site::new();
    site.run("git init -q; echo build >.gitignore; mkdir -p build/in ../folder");
    site.run("for f in build/in/a build/b ../folder/c ../named over own kept; do echo $f >$f; touch -t 202001010000 $f; done");
    let (mut agent, turn) = (site.agent("a"), Uuid::new_v4());
    agent.call(turn, &naming(&["*", "-../named"]), || {
        site.run("mv build/in/a ../folder ../named .; mv build/b over; mv own renamed; cp -p kept copy; echo new >new");
    });
    agent.call(turn, &naming_all(), || site.run("echo more >>a; mv new newer"));
    agent.call(turn, &naming_all(), || site.run("mv a again"));
    let reverted = agent.revert(of_turn(turn));
    assert_eq!(reasons(&reverted), ["again", "folder/c", "over"].map(|path| (path, ConflictReason::Blocked)));
    assert_eq!(reverted.restored[1..], ["copy", "named", "newer", "own", "renamed"]);
    assert_eq!(agent.revert(Revert { paths: Some(vec!["again".into()]), ..of_turn(turn) }).restored, ["again"]);
}

#[test]
#[cfg(unix)]
fn what_changes_below_a_named_folder_is_taken_back() {
    let site = Site::new();
    site.run("mkdir src; echo old >src/file");
    let (mut agent, before) = (site.agent("a"), site.tree());
    let turn = agent.command_with(&naming(&["-src", "src"]), || site.run("rm -r src; mkdir src"));
    assert_eq!(agent.revert(of_turn(turn)).conflicts, []);
    assert_eq!(site.tree(), before);
}
