//! Finds out which of the files that a prompt names with `@` the model does not get whole.

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::Runtime;
use crate::blocking::blocking;
use crate::claude::link::mentions::{self, Prospect};
use crate::controller::actions::{Mentions, Report};
use crate::controller::context::Key;
use crate::controller::resolved::Warning;
use crate::process::paths::real_path;
use crate::store::{AttachedPart, SessionStore};
use crate::wire::events::NoticeCode;

/// The CLI asks the API for a count of tokens before it writes the prompt.
const STORE_WAIT: Duration = Duration::from_secs(10);

impl Runtime {
    pub(super) async fn check_mentions(self: Rc<Self>, key: Key, mentions: Box<Mentions>) {
        let Mentions { turn_id, place, folder, paths } = *mentions;
        let tell = |path: &Path, problem: &str| {
            let message = format!("the model did not get all of {}: {problem}", path.display());
            let data = json!({ "path": path.to_string_lossy() });
            let warning = Warning { code: NoticeCode::AttachmentDropped, message, data };
            self.report(key, Report::FileLeftOut { turn_id, warning: Box::new(warning) });
        };
        let (launcher, persists, home_of) = (self.launcher.clone(), place.config.persists(), place.clone());
        let looked = blocking(move || {
            let home = launcher.environment_of(&home_of)?.home().unwrap_or_default();
            let look = |typed: &String| {
                let path = typed.strip_prefix("~/").map_or_else(|| folder.join(typed), |rest| home.join(rest));
                (real_path(&path), mentions::prospect(&path))
            };
            Ok(paths.iter().map(look).collect::<Vec<_>>())
        });
        let Ok(files) = looked.await else { return };
        let mut uncertain: Vec<PathBuf> = Vec::new();
        for (path, prospect) in files {
            match prospect {
                Prospect::LeftOut(why) => tell(&path, why),
                Prospect::Uncertain if persists => uncertain.push(path),
                Prospect::Uncertain | Prospect::Fine => {}
            }
        }
        if uncertain.is_empty() {
            return;
        }
        let look = move |session: &SessionStore| {
            let files =
                session.attached_files(turn_id).into_iter().map(|(path, attached)| (real_path(&path), attached));
            let files: HashMap<_, _> = files.collect();
            let found: Vec<_> = uncertain.iter().filter_map(|path| Some((path.clone(), *files.get(path)?))).collect();
            if found.len() == uncertain.len() { Break(found) } else { Continue(found) }
        };
        for (path, attached) in self.watch_transcript(place, STORE_WAIT, look).await.unwrap_or_default() {
            match attached {
                AttachedPart::Nothing => tell(&path, "it has too many tokens, so it is left out"),
                AttachedPart::Start => tell(&path, "it has too many tokens, so only its start is sent"),
                AttachedPart::Whole => {}
            }
        }
    }
}
