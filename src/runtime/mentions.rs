//! Finds out which of the files that a prompt names with `@` the model does not get whole.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::Runtime;
use super::blocking::blocking;
use crate::claude::link::mentions::{self, Prospect};
use crate::controller::context::{Key, Mentions, Report};
use crate::controller::resolved::Warning;
use crate::process::paths::real_path;
use crate::store::Attached;
use crate::wire::events::NoticeCode;

/// The CLI asks the API for a count of tokens before it writes the prompt.
const PAUSES_MS: [u64; 7] = [50, 100, 200, 400, 1000, 3000, 5000];

impl Runtime {
    pub(super) async fn check_mentions(self: Rc<Self>, key: Key, mentions: Box<Mentions>) {
        let Mentions { turn_id, transcript, folder, paths } = *mentions;
        let tell = |path: &Path, problem: &str| {
            let message = format!("the model did not get all of {}: {problem}", path.display());
            let data = json!({ "path": path.to_string_lossy() });
            let warning = Warning { code: NoticeCode::AttachmentDropped, message, data };
            self.report(key, Report::FileLeftOut { turn_id, warning: Box::new(warning) });
        };
        let (launcher, id, cwd, persists) =
            (self.launcher.clone(), transcript.id, transcript.cwd.clone(), transcript.config.persists());
        let looked = blocking(move || {
            let home = launcher.environment_of(&transcript)?.home().unwrap_or_default();
            let look = |typed: &String| {
                let path = typed.strip_prefix("~/").map_or_else(|| folder.join(typed), |rest| home.join(rest));
                (real_path(&path), mentions::prospect(&path))
            };
            Ok((paths.iter().map(look).collect::<Vec<_>>(), launcher.store_of(&transcript)?))
        });
        let Ok((files, store)) = looked.await else { return };
        let mut uncertain: Vec<PathBuf> = Vec::new();
        for (path, prospect) in files {
            match prospect {
                Prospect::LeftOut(why) => tell(&path, why),
                Prospect::Uncertain if persists => uncertain.push(path),
                Prospect::Uncertain | Prospect::Fine => {}
            }
        }
        for pause in PAUSES_MS {
            if uncertain.is_empty() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let (store, cwd) = (store.clone(), cwd.clone());
            let stored = blocking(move || {
                let files = store.attached_files(id, cwd.as_deref(), turn_id).into_iter();
                Ok(files.map(|(path, attached)| (real_path(&path), attached)).collect::<Vec<_>>())
            });
            for (path, attached) in stored.await.unwrap_or_default() {
                let was_uncertain = uncertain.extract_if(.., |known| *known == path).count() > 0;
                match attached {
                    Attached::Nothing if was_uncertain => tell(&path, "it has too many tokens, so it is left out"),
                    Attached::Start if was_uncertain => {
                        tell(&path, "it has too many tokens, so only its start is sent")
                    }
                    _ => {}
                }
            }
        }
    }
}
