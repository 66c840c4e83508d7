//! What a run has cost.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use crate::support::folder;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::tasks::{DEFAULT_TENANT, Task};

/// Bernstein rounds its total to millionths of a dollar, and not the rows.
const ROUNDING: f64 = 1e-4;

#[derive(Debug, Default)]
pub struct Cost {
    pub dollars: f64,
    /// The run may have cost more than this.
    pub is_partial: bool,
    /// It is empty if rows are missing, since any task's sum might then be too low.
    pub by_task: HashMap<String, f64>,
}

#[derive(Deserialize)]
struct CostFile {
    spent_usd: f64,
    /// The last 10,000 only.
    #[serde(default)]
    usages: Vec<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    cost_usd: f64,
    task_id: Option<String>,
    tenant_id: Option<String>,
}

/// Reads Bernstein's `costs` folder, which has a file for every run. File times do not survive a
/// clone, so with no id it takes the last name, which is a date, among the files that name these tasks.
pub fn read(
    folder: &Path,
    run_id: Option<&str>,
    tasks: &[Task],
    tenant: Option<&str>,
) -> Option<Cost> {
    let open = |name: &String| -> Option<CostFile> {
        input::json(&input::read(&folder.join(name), MAX_DOCUMENT).ok()?).ok()
    };
    let mut names = match run_id {
        Some(id) => vec![format!("{id}.json")],
        None => folder::names(folder)
            .ok()?
            .into_iter()
            .filter(|name| name.ends_with(".json"))
            .collect(),
    };
    names.sort();
    let file = if names.len() > 1 {
        let ids: HashSet<&str> = tasks.iter().map(|task| &*task.id).collect();
        let names_a_task =
            |usage: &Usage| usage.task_id.as_deref().is_some_and(|id| ids.contains(id));
        names
            .iter()
            .rev()
            .filter_map(open)
            .find(|file| file.usages.iter().any(names_a_task))?
    } else {
        open(names.first()?)?
    };
    (file.spent_usd >= 0.0).then(|| file.share_of(tenant))
}

impl Cost {
    /// Whether some agent has had no cost put down to any of its tasks. Each of the `spawns` is a task and its agent.
    pub fn lacks_some_of(&self, spawns: &[(String, String)]) -> bool {
        let has_cost = |id: &String| self.by_task.get(id).is_some_and(|dollars| *dollars > 0.0);
        let counted = spawns.iter().filter(|(task_id, _)| has_cost(task_id));
        let counted: HashSet<&String> = counted.map(|(_, agent)| agent).collect();
        let can_tell = !self.by_task.is_empty() || self.dollars == 0.0;
        can_tell && spawns.iter().any(|(_, agent)| !counted.contains(agent))
    }
}

impl CostFile {
    fn share_of(self, tenant: Option<&str>) -> Cost {
        let sum = |usages: &[Usage]| usages.iter().fold(0.0, |sum, usage| sum + usage.cost_usd);
        let has_every_row = sum(&self.usages) + ROUNDING >= self.spent_usd;
        let is_theirs = |usage: &Usage| {
            usage.tenant_id.as_deref().unwrap_or(DEFAULT_TENANT) == tenant.unwrap_or(DEFAULT_TENANT)
        };
        let (theirs, others): (Vec<_>, Vec<_>) = self.usages.into_iter().partition(is_theirs);
        let mut cost = Cost {
            dollars: self.spent_usd,
            ..Cost::default()
        };
        if !others.is_empty() {
            cost.dollars = rounded(sum(&theirs));
            cost.is_partial = !has_every_row;
        }
        for usage in theirs.into_iter().filter(|_| has_every_row) {
            *cost
                .by_task
                .entry(usage.task_id.unwrap_or_default())
                .or_default() += usage.cost_usd;
        }
        cost
    }
}

/// Without the noise that sums of binary fractions have.
pub fn rounded(dollars: f64) -> f64 {
    (dollars * 1e6).round() / 1e6
}
