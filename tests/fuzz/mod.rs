//! The fuzz targets, which `scripts/fuzz` compiles into the binary. Unit tests play their seeds, so they keep compiling.

pub mod import;
mod links;
mod record;
mod texts;

type Target = fn(&[u8]);

/// One with `-whole` in its name takes the same input on into a session or a store, which is far slower.
const TARGETS: &[(&str, Target)] = &[
    ("host", |input| _ = links::host_frames(input)),
    ("host-whole", links::host),
    ("cli", |input| _ = links::has_cli_frame(&links::cli_text(input))),
    ("cli-whole", links::cli),
    ("acp", |input| _ = links::acp_ops(input)),
    ("acp-whole", links::acp),
    ("import", crate::store::fuzz::read),
    ("import-whole", import::import),
    ("record", record::read),
    ("record-whole", record::store),
    ("changes", crate::changes::fuzz::read),
    ("recording", links::recording),
    ("texts", texts::read),
    #[cfg(unix)]
    ("handshake", crate::daemon::fuzz::read),
];

#[cfg(fuzzing)]
static CHOSEN: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found.unwrap_or_else(|| panic!("set FUZZ_TARGET to one of {:?}", Vec::from_iter(TARGETS.iter().map(|it| it.0)))).1
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN(input));

#[test]
fn each_target_keeps_its_promises_on_its_seeds() {
    for &(name, target) in TARGETS {
        let name = name.trim_end_matches("-whole");
        let seeds = std::fs::read(format!("{}/tests/fuzz/{name}.seeds", env!("CARGO_MANIFEST_DIR"))).unwrap();
        seeds.split(|byte| *byte == b'\n').chain([&seeds[..]]).for_each(target);
    }
}
