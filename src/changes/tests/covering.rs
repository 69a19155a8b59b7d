//! What is captured, whose it is, and what is named instead.
#![cfg(unix)]

use super::*;
use crate::wire::changes::NotCoveredReason::*;

const FILES: &str = r"mkdir -p src/deep; printf 'one\r\ntwo\r\n' >crlf; printf 'a\0b' >binary; echo run >tool; chmod 755 tool
    echo secret >key; chmod 600 key; ln -s tool link; echo deep >src/deep/file; echo plain >plain; echo stays >stays";
/// Git keeps none of this.
const FOLDERS: &str = "chmod 700 src; chmod 750 src/deep; mkdir -p empty/inner opened; chmod 700 opened";
const EDITS: &str = r"echo more >>crlf; printf 'c\0d' >binary; chmod 644 tool; rm key; ln -sfn plain link; rm -r src; echo file >src
    rm plain; mkdir -p plain/inner; echo new >plain/inner/new; touch stays; rm -r empty; mkdir fresh; chmod 755 opened";
/// Git doubts a file that is no older than its index.
const COMMIT: &str = "git add -A; git commit -qm one; touch -d '1 hour' \"$(git rev-parse --git-path index)\"";

#[test]
fn a_command_is_taken_back_exactly_wherever_it_ran() {
    let places = [
        FILES.to_owned(),
        format!("git init -q; {FILES}"),
        format!("git init -q; {FILES}; {COMMIT}"),
        format!("git init -q; {FILES}; {COMMIT}; git gc -q"),
        format!("git init -q; git config core.autocrlf true; {FILES}; {COMMIT}"),
        format!("git init -q --object-format=sha256; {FILES}; {COMMIT}"),
        format!(
            "git init -q; git config filter.x.clean 'tr a-y b-z'; echo '* filter=x' >.gitattributes; {FILES}; {COMMIT}"
        ),
        format!("git init -q ..; {FILES}; {COMMIT}"),
        format!(
            "git init -q ../main; cd ../main; {FILES}; {COMMIT}; git worktree add -q ../work; cd ../work; {COMMIT} || :"
        )
        .replace("git commit -qm", "git commit --allow-empty -qm"),
    ];
    for place in places {
        let site = Site::new();
        site.run(&place);
        site.run(FOLDERS);
        let (mut agent, before) = (site.agent("a"), site.tree());
        let turn = agent.command(|| site.run(EDITS));
        let expected = ["binary", "crlf", "key", "link", "plain", "plain/inner/new", "src", "src/deep/file", "tool"];
        assert_eq!(agent.changed(turn), expected, "{place}: {:?}", agent.gaps(turn));
        let after = site.tree();
        let reverted = site.agent("a").revert(of_turn(turn));
        assert_eq!((reverted.conflicts, reverted.not_covered), (vec![], vec![]), "{place}");
        assert_eq!(site.tree(), before, "{place}");
        agent.revert(undoing(reverted.undo_id));
        assert_eq!(site.tree(), after, "{place}");
    }
}

#[test]
fn only_what_git_lacks_is_copied_and_a_change_outlives_the_repository() {
    let site = Site::new();
    site.run(&format!("git init -q; seq 1000 >tracked; seq 2000 >touched; {COMMIT}; touch touched; echo loose >loose"));
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("echo new >tracked"));
    let baseline = agent.tracker.store.local("baseline");
    let copies: Vec<_> =
        baseline.read_dir().unwrap().map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    assert_eq!(copies, ["loose\n"]);
    agent.tracker.rest(&agent.workspace).unwrap();
    assert!(!baseline.exists());
    site.run("rm -rf .git");
    agent.revert(of_turn(turn));
    assert_eq!(site.text("tracked").lines().count(), 1000);
}

#[test]
fn nested_repositories_are_covered() {
    let site = Site::new();
    site.run(&format!("git init -q; git init -q inner; cd inner; echo old >file; {COMMIT}"));
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("echo new >inner/file; git init -q fresh"));
    assert_eq!(agent.gaps(turn), [("fresh/.git".into(), Ignored)]);
    assert_eq!(agent.revert(of_turn(turn)).restored, ["inner/file"]);
    assert_eq!(site.text("inner/file"), "old\n");
}

#[test]
fn what_is_ignored_or_too_large_is_named() {
    let site = Site::new();
    site.run(&format!("git init -q; printf '*.env\\nbuild/\\n' >.gitignore; echo old | tee a.env b.env >kept.env; git add -f kept.env; {COMMIT}"));
    let mut agent = site.agent("a");
    let turn = agent.command(|| {
        site.run("echo new | tee a.env >kept.env; mkdir build; echo new >build/out");
        fs::File::create(site.work.join("large")).unwrap().set_len(version::MAX_FILE_BYTES + 1).unwrap();
    });
    agent.call(turn, &Reach::File("b.env".into()), || site.write("b.env", "new"));
    assert_eq!(agent.changed(turn), ["b.env", "kept.env"]);
    assert_eq!(
        agent.gaps(turn),
        [("a.env".into(), Ignored), ("build".into(), Ignored), ("large".into(), FileTooLarge)]
    );
}

#[test]
fn a_new_ignore_rule_neither_adds_nor_deletes_a_file() {
    let site = Site::new();
    site.run("git init -q; echo hidden >.gitignore; mkdir hidden shown; echo mine | tee hidden/file >shown/file");
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("echo shown >.gitignore; touch hidden"));
    assert_eq!(agent.changed(turn), [".gitignore"]);
}

#[test]
fn a_folder_with_too_much_outside_git_is_named_and_file_tools_still_count() {
    let site = Site::new();
    for name in 0..17 {
        fs::File::create(site.work.join(name.to_string())).unwrap().set_len(version::MAX_FILE_BYTES).unwrap();
    }
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.write("by-shell", "new"));
    agent.call(turn, &Reach::File("by-tool".into()), || site.write("by-tool", "new"));
    assert_eq!((agent.changed(turn), agent.gaps(turn)), (vec!["by-tool".into()], vec![(".".into(), FolderTooLarge)]));
    assert!(!agent.tracker.store.local("baseline").exists());
}

#[test]
fn a_patch_leaves_out_what_the_user_wrote_between_two_calls() {
    let site = Site::new();
    site.run("seq 20 >file");
    let mut agent = site.agent("a");
    let turn = agent.command(|| site.run("sed -i.old s/^1$/first/ file; rm file.old"));
    site.run("sed -i.old s/^10$/mine/ file; rm file.old; echo mine >other");
    agent.call(turn, &naming_all(), || site.run("printf last >>file"));
    let [file] = &agent.read(Some(turn)).files[..] else { panic!("one file was changed") };
    let patch = "--- a/file\n+++ b/file\n@@ -1,4 +1,4 @@\n-1\n+first\n 2\n 3\n 4\n@@ -18,3 +18,4 @@\n 18\n 19\n 20\n+last\n\\ No newline at end of file\n";
    assert_eq!((file.added, file.removed, file.patch.as_deref()), (2, 1, Some(patch)));
}

#[test]
fn overlapping_writers_are_told_apart_or_said_to_be_uncertain() {
    let site = Site::new();
    let (mut one, mut other, turn) = (site.agent("a"), site.agent("b"), Uuid::new_v4());
    one.call(turn, &naming_all(), || {
        site.write("own", "1");
        other.call(turn, &Reach::File("edited".into()), || site.write("edited", "2"));
    });
    assert_eq!((one.changed(turn), other.changed(turn)), (vec!["own".into()], vec!["edited".into()]));

    let turn = one.command(|| _ = other.command(|| site.write("whose", "3")));
    assert_eq!(one.changed(turn), ["whose?"]);
    assert_eq!(one.revert(of_turn(turn)).conflicts.len(), 1);
    assert_eq!(one.revert(Revert { paths: Some(vec!["whose".into()]), ..of_turn(turn) }).restored, ["whose"]);
}

#[test]
fn a_call_that_a_kill_cut_short_is_named() {
    let (site, turn) = (Site::new(), Uuid::new_v4());
    site.agent("a").begin("call", turn, &naming_all());
    assert_eq!(site.agent("a").gaps(turn), [(".".into(), Unobserved)]);
}

#[test]
fn pages_give_each_file_once() {
    let site = Site::new();
    let mut agent = site.agent("a");
    agent.command(|| site.run("mkdir in; touch a in/b in/c in/d inner"));
    let (limit, path) = (2.try_into().ok(), Some("in".into()));
    let mut params = ReadChanges { session_id: None, turn_id: None, path, limit, cursor: None, config_dir: None };
    for expected in [&["in/b", "in/c"][..], &["in/d"]] {
        let page = agent.read_page(&params);
        assert_eq!(page.files.iter().map(|file| &file.path).collect::<Vec<_>>(), expected);
        params.cursor = page.next_cursor;
    }
    assert_eq!(params.cursor, None);
}

#[test]
fn only_a_file_that_the_command_names_is_surely_its_own() {
    let site = Site::new();
    site.run("mkdir src old; echo old | tee src/a.rs src/b.txt old/file >notes");
    let mut agent = site.agent("a");
    let turn = agent.command_with(&naming(&["src/*.rs", "-old", "new"]), || {
        site.run("echo agent >src/a.rs; mv old new");
        site.run("echo user | tee src/b.txt notes >added; mkdir empty");
    });
    assert_eq!(agent.changed(turn), ["added?", "new/file", "notes?", "old/file", "src/a.rs", "src/b.txt?"]);
    let reverted = agent.revert(of_turn(turn));
    assert_eq!(reverted.restored, ["new/file", "old/file", "src/a.rs"]);
    let left: Vec<_> = reverted.conflicts.into_iter().map(|conflict| conflict.path).collect();
    assert_eq!(left, ["added", "empty/", "notes", "src/b.txt"]);
    assert_eq!(["added", "notes", "src/b.txt"].map(|name| site.text(name)), ["user\n"; 3]);
    assert_eq!(agent.revert(Revert { paths: Some(left.clone()), ..of_turn(turn) }).restored, left);
}

#[test]
fn a_change_to_a_repositorys_own_data_is_named() {
    let site = Site::new();
    site.run(&format!("git init -q; echo a >a; mkdir sub; {COMMIT}; echo b >b"));
    let mut agent = site.agent("a");
    for (script, named) in [
        ("touch a; git status; git log", None),
        ("git add b", Some(".git")),
        ("git commit -qm two", Some(".git")),
        ("git config a.b c", Some(".git")),
        ("git tag one", Some(".git")),
        ("git init -q sub", Some("sub/.git")),
        ("rm -rf sub/.git", Some("sub/.git")),
    ] {
        let turn = agent.command(|| site.run(script));
        assert_eq!(agent.gaps(turn), Vec::from_iter(named.map(|path| (path.into(), Ignored))), "{script}");
    }
}

#[test]
fn a_nested_repository_that_a_command_removes_comes_back_whole() {
    let site = Site::new();
    site.run(&format!("git init -q; git init -q in/repo; cd in/repo; echo out >.gitignore; mkdir out; seq 3 | tee out/a >file; {COMMIT}"));
    let (mut agent, before) = (site.agent("a"), site.tree());
    let turn = agent.command_with(&naming(&["-in"]), || site.run("rm -rf in"));
    let reverted = agent.revert(of_turn(turn));
    assert_eq!((reverted.conflicts, reverted.not_covered), (vec![], vec![]));
    assert_eq!(site.tree(), before);

    let turn = agent.command_with(&naming(&[]), || site.run("rm -rf in"));
    assert!(agent.gaps(turn).contains(&("in/repo/.git".into(), Ignored)), "what a script removes is only named");
}

#[test]
fn a_file_that_a_command_names_elsewhere_is_covered_and_a_folder_is_named() {
    let site = Site::new();
    site.run("git init -q; echo old | tee ../same ../edited >.git/hooks/hook; mkdir ../folder");
    let mut agent = site.agent("a");
    let reach = naming(&["../same", "../edited", "../added", "-../folder", ".git/hooks/hook"]);
    let turn = agent.command_with(&reach, || site.run("echo new | tee ../edited >.git/hooks/hook; rmdir ../folder"));
    let folder = site.work.with_file_name("folder").display().to_string();
    assert_eq!(agent.gaps(turn), [(".git".into(), Ignored), (folder, Unobserved)]);
    assert_eq!(agent.revert(of_turn(turn)).restored.len(), 2);
    assert_eq!(["../edited", ".git/hooks/hook"].map(|name| site.text(name)), ["old\n"; 2]);
}
