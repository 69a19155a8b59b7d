//! A prompt's work: its turn, the subagents that it launched, and the turns in which the CLI reports their ends.
//! A turn that no open work waits for, such as a peer's, counts as a prompt. So all work of a session is known here.

use std::collections::HashMap;

use uuid::Uuid;

use crate::controller::durable::rounded_usd;
use crate::wire::changes::FileChange;
use crate::wire::meters::ModelUsage;
use crate::wire::turn::{Origin, TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

/// A background task has ended, and the model has yet to hear of that.
struct DueReport {
    task_id: String,
    /// The prompt whose work launched the task.
    prompt: Uuid,
    /// A shell's end, or a task that was stopped, holds no work open.
    is_awaited: bool,
}

struct PromptWork {
    prompt: Uuid,
    /// The steers that joined one of its turns.
    steers: Vec<Uuid>,
    /// Each with whether its cost counts here. A turn that reports for two prompts counts for the first.
    ends: Vec<(TurnCompleted, bool)>,
    /// Its tasks were ended before the model had heard of them.
    cut: Option<(TurnStatus, Option<TurnError>)>,
}

#[derive(Default)]
pub struct PromptWorks {
    open: Vec<PromptWork>,
    /// The prompt behind each turn that reports a task's end.
    causes: HashMap<Uuid, Uuid>,
    reports: Vec<DueReport>,
    /// The tasks that the CLI has said it is reporting now.
    named: Vec<String>,
    /// The running turn, and the prompts that it works for.
    current: Option<(Uuid, Vec<Uuid>)>,
}

impl PromptWorks {
    fn is_open(&self, prompt: Uuid) -> bool {
        self.open.iter().any(|work| work.prompt == prompt)
    }

    fn prompt_of(&self, turn: Uuid) -> Uuid {
        self.caused_by(turn).filter(|_| !self.is_open(turn)).unwrap_or(turn)
    }

    pub fn caused_by(&self, turn: Uuid) -> Option<Uuid> {
        self.causes.get(&turn).copied()
    }

    fn work_mut(&mut self, prompt: Uuid) -> &mut PromptWork {
        let position = self.open.iter().position(|work| work.prompt == prompt).unwrap_or_else(|| {
            self.open.push(PromptWork { prompt, steers: Vec::new(), ends: Vec::new(), cut: None });
            self.open.len() - 1
        });
        &mut self.open[position]
    }

    pub fn note_task_end(&mut self, task_id: &str, launched_in: Option<Uuid>, is_awaited: bool) {
        if let Some(prompt) = launched_in.map(|turn| self.prompt_of(turn)) {
            self.reports.push(DueReport { task_id: task_id.into(), prompt, is_awaited });
        }
    }

    pub fn note_reported(&mut self, task_ids: &[String]) {
        self.named.extend_from_slice(task_ids);
    }

    pub fn note_start(&mut self, turn: Uuid, origin: Origin) {
        let mut prompts = Vec::new();
        if origin == Origin::Background {
            // With hooks off the CLI names no task. It then reports all that have ended.
            let named = std::mem::take(&mut self.named);
            let reports = self.reports.extract_if(.., |it| named.is_empty() || named.contains(&it.task_id));
            prompts.extend(reports.map(|report| report.prompt));
        }
        let open = prompts.iter().copied().find(|prompt| self.is_open(*prompt));
        self.causes.extend(open.or(prompts.first().copied()).map(|cause| (turn, cause)));
        if open.is_none() {
            prompts.push(turn);
            self.work_mut(turn);
        }
        self.current = Some((turn, prompts));
    }

    pub fn note_end(&mut self, end: &TurnCompleted) {
        if let Some((_, prompts)) = self.current.take_if(|(turn, _)| *turn == end.turn_id) {
            // These reports joined the turn, so no other follows for them.
            let named = std::mem::take(&mut self.named);
            self.reports.retain(|report| !named.contains(&report.task_id));
            let mut is_first = true;
            for work in self.open.iter_mut().filter(|work| prompts.contains(&work.prompt)) {
                work.ends.push((end.clone(), std::mem::take(&mut is_first)));
            }
        } else if let Some((_, prompts)) = self.current.as_ref().filter(|_| end.merged_into.is_some())
            && let Some(work) = self.open.iter_mut().find(|work| prompts.contains(&work.prompt))
        {
            work.steers.push(end.turn_id);
        } else {
            self.work_mut(end.turn_id).ends.push((end.clone(), true));
        }
    }

    /// A turn's tasks have changed files since it ended.
    pub fn note_changes(&mut self, turn: Uuid, changes: &[FileChange]) {
        let ends = self.open.iter_mut().flat_map(|work| &mut work.ends);
        ends.filter(|(end, _)| end.turn_id == turn).for_each(|(end, _)| end.changes = Some(changes.to_vec()));
    }

    /// No turn will report the tasks that have ended.
    pub fn drop_reports(&mut self) {
        self.reports.clear();
        self.named.clear();
    }

    /// The tasks are being ended, so the work that only waits for them is not done. `agents` gives the turn in which each
    /// running subagent or workflow was launched.
    pub fn cut(&mut self, agents: &[Uuid], status: TurnStatus, error: Option<&TurnError>) {
        let waiting: Vec<_> = self.open.iter().map(|work| self.waits_for_tasks(work.prompt, agents)).collect();
        for (work, _) in self.open.iter_mut().zip(waiting).filter(|(_, waits)| *waits) {
            work.cut.get_or_insert((status, error.cloned()));
        }
        self.reports.iter_mut().for_each(|report| report.is_awaited = false);
    }

    fn waits_for_tasks(&self, prompt: Uuid, agents: &[Uuid]) -> bool {
        agents.iter().any(|turn| self.prompt_of(*turn) == prompt)
            || self.reports.iter().any(|report| report.is_awaited && report.prompt == prompt)
    }

    /// The prompts whose own turn has ended.
    pub fn waiting(&self) -> impl Iterator<Item = Uuid> {
        self.open.iter().filter(|work| !work.ends.is_empty()).map(|work| work.prompt)
    }

    /// The results of the work that is done now.
    pub fn take_done(&mut self, agents: &[Uuid]) -> Vec<TurnCompleted> {
        let runs = |prompt| self.current.as_ref().is_some_and(|(_, prompts)| prompts.contains(&prompt));
        let is_done = |work: &PromptWork| !runs(work.prompt) && !self.waits_for_tasks(work.prompt, agents);
        let done: Vec<_> = self.open.iter().filter(|work| is_done(work)).map(|work| work.prompt).collect();
        self.open.extract_if(.., |work| done.contains(&work.prompt)).flat_map(PromptWork::results).collect()
    }
}

impl PromptWork {
    /// The last answer, the last output, the first failure and the sums: for the prompt, and then for each steer.
    fn results(self) -> Vec<TurnCompleted> {
        let ends = || self.ends.iter().map(|(end, _)| end);
        let Some(last) = ends().next_back() else { return Vec::new() };
        let with_output = ends().rfind(|end| end.structured_output.is_some());
        // A turn that only launches an agent, or only notes its end, need not give the output as well.
        let is_excused = |error: &TurnError| error.code == TurnErrorCode::NoStructuredOutput && with_output.is_some();
        let failure = ends().find_map(|end| end.error.clone().filter(|error| !is_excused(error)));
        let (status, error) = match (failure, self.cut, last.status) {
            (Some(error), ..) => (TurnStatus::Failed, Some(error)),
            (None, Some(cut), _) => cut,
            (None, None, TurnStatus::Failed) => (TurnStatus::Completed, None),
            (None, None, status) => (status, None),
        };
        let changes = ends().filter_map(|end| end.changes.clone());
        let shared = TurnCompleted {
            turn_id: self.prompt,
            status,
            text: ends().rev().map(|end| &end.text).find(|text| !text.is_empty()).cloned().unwrap_or_default(),
            structured_output: with_output.and_then(|end| end.structured_output.clone()),
            salvaged: with_output.and_then(|end| end.salvaged),
            error,
            usage: Usage::default(),
            cost_usd: 0.0,
            cost_guessed: None,
            model_usage: None,
            duration_ms: ends().map(|end| end.duration_ms).fold(0, u64::saturating_add),
            tool_calls: ends().map(|end| end.tool_calls).fold(0, u32::saturating_add),
            caused_by: None,
            changes: changes.reduce(|all, more| [all, more].concat()),
            turn_ids: ends().map(|end| end.turn_id).collect(),
            ..last.clone()
        };
        let mut own = shared.clone();
        self.ends.iter().filter(|(_, counts)| *counts).for_each(|(end, _)| charge(&mut own, end));
        let steers = self.steers.into_iter().map(|turn_id| TurnCompleted { turn_id, ..shared.clone() });
        std::iter::once(own).chain(steers).collect()
    }
}

fn charge(whole: &mut TurnCompleted, end: &TurnCompleted) {
    (whole.usage, whole.cost_usd) = (whole.usage.plus(end.usage), rounded_usd(whole.cost_usd + end.cost_usd));
    whole.cost_guessed = whole.cost_guessed.or(end.cost_guessed);
    for (model, more) in end.model_usage.iter().flatten() {
        let add = |share: &mut ModelUsage| {
            (share.usage, share.cost_usd) = (share.usage.plus(more.usage), rounded_usd(share.cost_usd + more.cost_usd));
        };
        whole.model_usage.get_or_insert_default().entry(model.clone()).and_modify(add).or_insert_with(|| more.clone());
    }
}
