//! The fuzz targets, which `scripts/fuzz` compiles into the binary. Unit tests play their seeds, so they keep compiling.

mod import;
mod links;
mod texts;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 6] = [
    ("host", links::host),
    ("cli", links::cli),
    ("acp", links::acp),
    ("recording", links::recording),
    ("import", import::import),
    ("texts", texts::read),
];

#[cfg(fuzzing)]
static CHOSEN: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.into_iter().find(|(name, _)| *name == wanted);
    found.unwrap_or_else(|| panic!("set FUZZ_TARGET to one of {:?}", TARGETS.map(|(name, _)| name))).1
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN(input));

#[test]
fn each_target_keeps_its_promises_on_its_seeds() {
    for (name, target) in TARGETS {
        let seeds = std::fs::read(format!("{}/tests/fuzz/{name}.seeds", env!("CARGO_MANIFEST_DIR"))).unwrap();
        seeds.split(|byte| *byte == b'\n').chain([&seeds[..]]).for_each(target);
    }
}
