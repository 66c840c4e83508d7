//! Advice in the words of the tools. An agent cannot change how its server was started, so the rest is for its user.

use crate::support::advice::Advice;

/// `for_user` words advice for the command line.
pub fn word(advice: &Advice, for_user: fn(&Advice) -> Option<String>) -> Option<String> {
    Some(match advice {
        Advice::FindTask => "check_inbox lists your tasks".into(),
        Advice::FindReadyTask => "take a task that waits on no other".into(),
        Advice::NameTask => "say which in `task_id`".into(),
        Advice::Resume(id) => format!("take one, as by calling resume_task with task_id {id}"),
        Advice::Run { .. } => for_user(advice)?,
        Advice::Accept(id) => format!("accept it first: call accept_task with task_id {id}"),
        Advice::RequestTakeover(id) => {
            format!("to go on with it, call request_takeover with task_id {id}")
        }
        Advice::AnswerTakeover(_) => {
            "leave the task alone until check_inbox says that a person has approved".into()
        }
        Advice::WaitOutLimit(seconds) => format!("try again in {seconds} s"),
        Advice::SaveKeptNote { path, .. } => {
            format!(
                "the note's text is kept in {}; call checkpoint with it again later",
                path.display()
            )
        }
        Advice::StartLocalList => {
            "if this project has no Bernstein, it has no task yet: begin one with add_task".into()
        }
        Advice::ReadJournal => return None,
        other => format!(
            "for your user, who starts this MCP server: {}",
            for_user(other)?
        ),
    })
}
