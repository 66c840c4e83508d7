//! The verdict of `--fail-on`.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diff::Changes;
use super::snapshot::notes::with_own_note;
use super::snapshot::{PartialState, store};
use crate::project::Project;
use crate::secrets::texts;
use crate::support::error::{Error, Result, Warnings};
use crate::support::words::count;
use crate::tasks::{CodeState, Job, JobIndex, Phase, RunState};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// A job's last attempt failed, or was abandoned, refused or orphaned
    Failed,
    /// A job is blocked, itself or by a dependency
    Blocked,
    /// A job is neither done nor cancelled, or its code was lost
    Unfinished,
    /// A job was finished in the baseline, and is not now
    Regressed,
    /// A job in flight has no note of its own
    MissingNotes,
    /// The run stopped without ending, or a job in flight has only a dead agent
    Died,
    /// There is no task at all
    Empty,
    /// A job is done, and git does not show its code on the run's branch
    Unmerged,
    /// Bernstein marked a job done after its agent had died
    AutoCompleted,
    /// A job is done, and nothing here shows what became of its code
    Unseen,
    /// The remote `origin` has refused the run's branch, or a job's code still awaits its review. Outside `sdd run` this always matches
    Unpushed,
}

impl Condition {
    /// The gates of `sdd run`, unless it is given others.
    pub const OF_A_NIGHT: [Self; 8] = [
        Self::Died,
        Self::Empty,
        Self::Failed,
        Self::Blocked,
        Self::Unfinished,
        Self::AutoCompleted,
        Self::Unseen,
        Self::Unpushed,
    ];

    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }
}

/// A condition that matched, and the jobs that made it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    pub condition: Condition,
    /// What is the matter with the run as a whole. With it there may be no jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub jobs: Vec<Offender>,
}

texts!(Violation { reason, jobs } beside { condition });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Offender {
    pub id: String,
    pub title: String,
}

texts!(Offender { id, title } beside {});

impl Offender {
    fn of(job: &Job<'_>) -> Self {
        Self {
            id: job.task.id.clone(),
            title: job.task.title.clone(),
        }
    }
}

pub struct Gate {
    conditions: BTreeSet<Condition>,
    /// What `regressed` compares with.
    baseline: Option<PartialState>,
}

impl Gate {
    /// Reads the baseline now, before a new snapshot can become the latest.
    pub fn new(
        project: &Project,
        conditions: &[Condition],
        baseline: Option<&str>,
    ) -> Result<Self> {
        let is_used = conditions.contains(&Condition::Regressed);
        if baseline.is_some() && !is_used {
            let warning = "the baseline is not used, since `regressed` is not among the gates";
            project.warnings.add(warning);
        }
        let unread = |error: Error| error.context("cannot read the baseline");
        let baseline = match baseline {
            _ if !is_used => None,
            Some(reference) => Some(store::find(project, reference).map_err(unread)?),
            None => store::latest(project)?,
        };
        if baseline.is_none() && is_used {
            let warning = "there is no earlier snapshot, so nothing can count as regressed";
            project.warnings.add(warning);
        }
        Ok(Self {
            conditions: conditions.iter().copied().collect(),
            baseline: baseline.map(|stored| stored.state),
        })
    }

    /// A condition that cannot see its subject matches.
    pub fn check(&self, state: &PartialState, warnings: &Warnings) -> Vec<Violation> {
        let changes = self.baseline.as_ref().map(|it| Changes::between(it, state));
        let changes = changes.unwrap_or_default();
        if changes.different_runs {
            let paired = count(changes.paired_by_title, "job");
            warnings.add(format!(
                "the baseline is of another run, so `regressed` looks at the {paired} paired by title"
            ));
        }
        let regressed: HashSet<&String> = changes.regressed.iter().map(|it| &it.id).collect();
        let index = JobIndex::of(state.all_tasks());
        let jobs = &index.jobs;
        let stranded = index.stranded();
        // The local list has no orchestrator, and none merges for an agent that took its task itself.
        let may_have_run = !state.is_from("local");
        let is_unseen = |Job { task, .. }: &Job<'_>| {
            task.phase() == Phase::Done
                && task.code_state() == CodeState::Unknown
                && may_have_run
                && !task.claim.is_an_agents_own()
                && (task.code.is_some() || !task.is_carried)
        };
        let noted = with_own_note(&state.notes);
        let offends = |condition, job: &Job<'_>| match condition {
            Condition::Failed => job.phase == Phase::Failed,
            Condition::Blocked => job.phase == Phase::Blocked || stranded.contains(&*job.task.id),
            Condition::Unfinished => job.is_unfinished(),
            Condition::Regressed => regressed.contains(&job.task.id),
            Condition::MissingNotes => {
                job.phase == Phase::InFlight && !noted.contains(&*job.task.id)
            }
            Condition::Died => job.is_unattended(),
            Condition::Empty => false,
            Condition::Unmerged => job.task.code_state().is_unmerged() || is_unseen(job),
            Condition::AutoCompleted => job.task.was_auto_completed(),
            Condition::Unseen => is_unseen(job),
            Condition::Unpushed => job.task.code_state() == CodeState::HeldForReview,
        };
        let cause = state.run.as_ref().and_then(|run| run.cause.as_deref());
        let push_error = match &state.night {
            Some(night) => night
                .push_error
                .as_ref()
                .map(|why| format!("origin does not have the run's branch, since {why}")),
            None => Some("only `sdd run` finds out whether origin has the run's branch".to_owned()),
        };
        let verdict = |&condition| {
            let offenders = Vec::from_iter(jobs.iter().filter(|job| offends(condition, job)));
            let is_not_lost = |job: &&Job<'_>| job.phase != Phase::Lost;
            let reason = match (condition, state.run_state()) {
                (Condition::Died, RunState::Died) => {
                    cause.or(Some("the orchestrator is gone, and did not end its run"))
                }
                (Condition::Died, RunState::Unknown) if may_have_run => Some(
                    "no orchestrator is on record for these tasks, so nothing shows that their run has ended well",
                ),
                (Condition::Unpushed, _) => push_error.as_deref(),
                (Condition::Unmerged | Condition::Unseen, _) if jobs.iter().any(is_unseen) => Some(
                    "git and the run's files here do not show what became of the code of every done job",
                ),
                (Condition::Regressed, _) if !changes.ambiguous_titles.is_empty() => Some(
                    "some jobs share a title, and so cannot be paired with those of the baseline",
                ),
                (Condition::Empty, _) if jobs.is_empty() => Some("there is no task at all"),
                (Condition::Unfinished | Condition::Blocked, _) if state.cannot_go_on() => {
                    Some("the run cannot go on")
                }
                (Condition::Unfinished, RunState::Running) if offenders.iter().any(is_not_lost) => {
                    Some("the run is still going, as it is when waiting for it has timed out")
                }
                _ => None,
            };
            (reason.is_some() || !offenders.is_empty()).then(|| Violation {
                condition,
                reason: reason.map(str::to_owned),
                jobs: offenders.into_iter().map(Offender::of).collect(),
            })
        };
        self.conditions.iter().filter_map(verdict).collect()
    }
}
