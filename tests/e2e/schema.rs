//! `claude-sidecar schema`. What the schema accepts is tested in `protocol/tests`.

use crate::harness::*;

#[test]
fn the_committed_schema_is_the_one_that_the_sidecar_prints() {
    let printed = Sandbox::new().command(SIDECAR).arg("schema").output().unwrap();
    assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stderr));
    let printed = String::from_utf8(printed.stdout).unwrap();
    let committed = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/schema.json")).unwrap();
    let difference = committed.lines().zip(printed.lines()).enumerate().find(|(_, (old, new))| old != new);
    let shown = difference.map(|(at, (old, new))| format!("line {}:\n-{old}\n+{new}", at + 1)).unwrap_or_default();
    assert!(committed.lines().eq(printed.lines()), "protocol/schema.json is stale; run scripts/generate\n{shown}");
}
