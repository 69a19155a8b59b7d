//! Reads the files that a running CLI keeps beside its transcript: its list of things to do, and its shells' output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Runtime;
use crate::blocking::blocking;
use crate::claude::files::{temp_dir, todos};
use crate::controller::actions::Report;
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::store::slug;

impl Runtime {
    pub(super) async fn read_todos(self: Rc<Self>, key: Key, place: Place) {
        let launcher = self.launcher.clone();
        let list = blocking(move || {
            Ok(todos::read(&launcher.environment_of(&place)?, &place.locations, place.transcript_id.0))
        });
        self.report(key, Report::Todos(list.await.unwrap_or_default()));
    }

    pub(super) async fn list_shells(self: Rc<Self>, key: Key, place: Place) {
        let task_ids = blocking(move || {
            let cwd_slug = slug(place.cwd.as_deref().unwrap_or(Path::new("")));
            // Two bases may be one folder.
            let roots: BTreeSet<_> = place.locations.temp_bases.iter().map(|base| temp_dir::root_in(base)).collect();
            let task_ids = |root: &PathBuf| temp_dir::shell_task_ids(root, &cwd_slug, place.transcript_id.0);
            Ok(roots.iter().flat_map(task_ids).collect())
        });
        self.report(key, Report::Shells(task_ids.await.unwrap_or_default()));
    }
}
