//! Work that outlasts a call: subagents, shells, scheduled jobs and the list of things to do.

pub mod live_output;
mod prompt_work;
mod schedule;
mod shells;
mod todos;
mod tracked;
pub mod tracking;

#[derive(Default)]
pub struct Tasks {
    pub tracked: tracked::TrackedTasks,
    pub works: prompt_work::PromptWorks,
    pub schedule: schedule::Schedule,
    pub shells: shells::Shells,
    pub todos: todos::Todos,
}

impl Tasks {
    pub fn new(session_id: uuid::Uuid) -> Self {
        Self { tracked: tracked::TrackedTasks::new(session_id), ..Self::default() }
    }
}
