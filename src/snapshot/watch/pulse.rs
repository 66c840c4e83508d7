//! Cheap signs that a session has moved, so that an idle one is not listed over and over.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde_json::Value;

use crate::error::{Result, Warnings};
use crate::folder;
use crate::project::Project;
use crate::tracker::bernstein::roster::RosterEntry;
use crate::tracker::source::Source;

#[derive(PartialEq)]
pub struct Pulse {
    /// The length and time of the task journal, and of each folder of notes.
    files: Vec<Option<(u64, SystemTime)>>,
    /// Each agent's status. The roster's file is rewritten on every tick.
    agents: Vec<(String, Option<String>)>,
    /// Whether the orchestrator lives, has ended its run, and has a watchdog.
    run: Option<(Option<bool>, bool, bool)>,
    /// The server's counts and, unless the run is local, its word on the orchestrator.
    server: Option<(Value, Option<bool>)>,
}

impl Pulse {
    pub fn finds_no_orchestrator(&self) -> bool {
        matches!(self.run, Some((Some(false), ..)))
    }

    pub fn take(project: &Project, is_local: bool) -> Result<Self> {
        let (workspace, source) = (&project.workspace, project.source()?);
        let (journal, server) = match &source {
            Source::File(file) => (file.path(workspace), None),
            Source::Local(list) => (list.folder.clone(), None),
            Source::Server(server) => {
                let counts = server.counts()?;
                (
                    workspace.journal(),
                    Some((
                        counts,
                        if is_local {
                            None
                        } else {
                            server.is_orchestrator_alive()?
                        },
                    )),
                )
            }
        };
        let stamp = |path: &Path| {
            fs::metadata(path)
                .ok()
                .and_then(|file| Some((file.len(), file.modified().ok()?)))
        };
        let notes = folder::names(&workspace.notes()).unwrap_or_default();
        let notes = notes
            .iter()
            .map(|name| stamp(&workspace.notes().join(name)));
        // The look that follows a change raises the same warnings.
        let (files, unheard) = (source.run_files(workspace), Warnings::default());
        let agents = files
            .as_ref()
            .and_then(|files| RosterEntry::read_all(&files.runtime("agents.json"), &unheard));
        let traces = files.map(|files| files.traces(&unheard));
        Ok(Self {
            files: notes.chain([stamp(&journal)]).collect(),
            agents: agents
                .into_iter()
                .flatten()
                .map(|agent| (agent.id, agent.status))
                .collect(),
            run: traces.map(|traces| {
                (
                    traces.is_alive,
                    traces.log.is_some_and(|log| log.is_complete),
                    traces.has_watchdog,
                )
            }),
            server,
        })
    }
}
