//! Which session a request names, and in which config directory. Every op that takes a stored session has a row here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::wire::ops::{Op, SessionOp};
use crate::wire::options::Options;

#[derive(Clone, Copy, Default)]
pub struct Address<'a> {
    pub session_id: Option<Uuid>,
    pub profile: Option<&'a str>,
    pub config_dir: Option<&'a Path>,
    /// The option `env`, which can move the config directory too.
    pub variables: Option<&'a BTreeMap<String, Option<String>>>,
}

impl<'a> Address<'a> {
    pub fn of(op: &'a Op) -> Self {
        macro_rules! folder {
            ($params:expr) => {
                Self::new(&$params.profile, &$params.config_dir)
            };
        }
        let parsed = |id: Option<&str>| id?.parse().ok();
        let (session_id, folder) = match op {
            Op::Start(it) => (it.session_id, Self { variables: it.env.as_ref(), ..folder!(it) }),
            Op::Resume(it) => (Some(it.session_id), Self { variables: it.env.as_ref(), ..folder!(it) }),
            Op::Open(it) => (it.session_id, Self { variables: it.env.as_ref(), ..folder!(it) }),
            Op::History(it) => (it.session_id, folder!(it)),
            Op::Timeline(it) => (it.session_id, folder!(it)),
            Op::List(it) => (None, folder!(it)),
            Op::Import(it) => (None, folder!(it)),
            Op::Attach(it) => (parsed(Some(&it.session_id)), Self::default()),
            Op::Detach(it) | Op::Unfollow(it) => (parsed(it.session_id.as_deref()), Self::default()),
            Op::Session(op) => (
                parsed(op.session_id()),
                match op {
                    SessionOp::Rename(it) => folder!(it),
                    SessionOp::Tag(it) => folder!(it),
                    SessionOp::Archive(it) => folder!(it),
                    SessionOp::Delete(it) => folder!(it),
                    SessionOp::Export(it) => folder!(it),
                    SessionOp::ReadChanges(it) => Self::new(&None, &it.config_dir),
                    SessionOp::RevertChanges(it) => Self::new(&None, &it.config_dir),
                    _ => Self::default(),
                },
            ),
            _ => (None, Self::default()),
        };
        Self { session_id, ..folder }
    }

    pub fn new(profile: &'a Option<String>, config_dir: &'a Option<PathBuf>) -> Self {
        Self { profile: profile.as_deref(), config_dir: config_dir.as_deref(), ..Self::default() }
    }

    pub fn of_options(options: &'a Options) -> Self {
        Self { variables: options.env.as_ref(), ..Self::new(&options.profile, &options.config_dir) }
    }

    pub fn names_folder(&self) -> bool {
        self.profile.is_some() || self.config_dir.is_some()
    }
}
