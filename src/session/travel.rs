//! Packs the sessions that a recap tells of for another machine, and takes in those of another machine.

use anyhow::Context;
use chrono::Utc;

use super::recap;
use crate::git::{CommitId, Position};
use crate::notes::caller::session::{ClientSession, Origin};
use crate::notes::caller::store::SessionStore;
use crate::project::Project;
use crate::secrets::Texts;
use crate::support::error::Result;
use crate::support::record::short_digest;
use crate::support::words::clip_middle;
use crate::support::{ids, process};
use crate::work::{Capture, Recap, RecordedSession};

/// No more than this is packed, so no more is taken in.
const MOST_ENTRIES: usize = 20;
const LONGEST_TEXT: usize = 4000;

pub fn pack(project: &Project) -> Result<Recap> {
    let machine = process::machine();
    let mut sessions = Vec::new();
    for (session, mut told) in recap::with_sessions(project) {
        if told.worktree.is_some() {
            continue;
        }
        for command in told.turns.iter_mut().flat_map(|turn| &mut turn.commands) {
            *command = first_line(command);
        }
        let record = ClientSession {
            id: session.travelling_id(),
            client: session.client,
            heard_at: session.heard_at,
            task: session.task,
            turns: told.turns,
            running: session.running.as_deref().map(first_line),
            failed: told.failed_command,
            passed: session.passed,
            origin: Some(Origin {
                machine: told.machine.unwrap_or(machine.clone()),
                first_head: told.changes.first_head,
                ..Origin::default()
            }),
            ..ClientSession::default()
        };
        sessions.push(RecordedSession {
            record: serde_json::to_value(record).context("cannot write JSON")?,
            changed_files: Vec::from_iter(told.changes.all_files),
        });
    }
    Ok(Recap { machine, sessions })
}

/// The further lines of a command are often the content of a file, which may have to stay.
fn first_line(command: &str) -> String {
    command
        .split_once('\n')
        .map_or(command.to_owned(), |(line, _)| format!("{line} …"))
}

/// The sessions of `state`, the latest first. Anyone who can push can have written them, so each text is screened again.
pub fn unpack(project: &Project, state: &Capture) -> Vec<ClientSession> {
    let clean =
        |text: &mut String| *text = clip_middle(&project.secrets.redacted(&*text), LONGEST_TEXT);
    let read = |recorded: &RecordedSession| {
        let mut sent: ClientSession = serde_json::from_value(recorded.record.clone()).ok()?;
        sent.turns.truncate(MOST_ENTRIES);
        let mut origin = sent.origin?;
        origin.first_head = origin.first_head.filter(|id| CommitId::parse(id).is_ok());
        let work = state.facts.work.as_ref();
        origin.unfinished = work.and_then(|it| it.caveats.unfinished.clone());
        for turn in &mut sent.turns {
            turn.commands.truncate(MOST_ENTRIES);
        }
        let mut texts = vec![&mut sent.client, &mut origin.machine];
        texts.extend(origin.unfinished.iter_mut().chain(&mut sent.running));
        sent.turns.each_text(&mut |text| texts.push(text));
        sent.failed.each_text(&mut |text| texts.push(text));
        texts.into_iter().for_each(clean);
        let files = recorded.changed_files.iter();
        Some(ClientSession {
            id: sent.id,
            client: sent.client,
            heard_at: sent.heard_at.min(Utc::now()),
            has_ended: true,
            task: sent.task.filter(|it| ids::check_task(&it.id).is_ok()),
            turns: sent.turns,
            running: sent.running,
            failed: sent.failed,
            passed: sent.passed,
            written: files.map(|it| project.secrets.redacted(it)).collect(),
            first_capture: origin.first_head.as_ref().map(ToString::to_string),
            origin: Some(origin),
            ..ClientSession::default()
        })
    };
    let recorded = state.recap().into_iter().flat_map(|it| &it.sessions);
    recorded.take(MOST_ENTRIES).filter_map(read).collect()
}

/// From now on the recap here tells of the sessions of `state`, whose files have arrived at `position`.
pub fn receive(project: &Project, state: &Capture, position: &Position) -> Result<()> {
    let Some(store) = SessionStore::of(project) else {
        return Ok(());
    };
    let (known, received_at) = (store.all(), Utc::now());
    for mut session in unpack(project, state) {
        // One that began here and has come back is on record already.
        let is_the_original =
            |it: &ClientSession| it.origin.is_none() && short_digest(&it.id) == session.id;
        if known.iter().any(is_the_original) {
            continue;
        }
        session.checkout = project.workspace.checkout().to_owned();
        session.began_in = session.checkout.clone();
        if let Some(origin) = &mut session.origin {
            (origin.received_at, origin.position) = (received_at, position.clone());
        }
        store.update(&session.id.clone(), |stored| *stored = session)?;
    }
    Ok(())
}
