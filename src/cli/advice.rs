//! Advice in the words of the command line.

use crate::git::{short, way_to_abort};
use crate::support::advice::Advice;
use crate::support::words::quoted;

pub fn word(advice: &Advice) -> String {
    match advice {
        Advice::StartServer => "start Bernstein in this project, or name its server with --server URL".into(),
        Advice::CheckUrl => "check that --server or BERNSTEIN_SERVER_URL names Bernstein's task server".into(),
        Advice::FixUrl => "give --server or BERNSTEIN_SERVER_URL in the form http://HOST:PORT".into(),
        Advice::NameServer => "name the task server with --server URL".into(),
        Advice::GiveToken => "give the server's token in BERNSTEIN_AUTH_TOKEN or with --token-file PATH".into(),
        Advice::NameAuthority => "if a private CA signed it, name that CA with --ca-file PATH".into(),
        Advice::AllowMoreTime => "allow more time with --timeout SECONDS".into(),
        Advice::WaitOutLimit(seconds) => {
            format!("try again in {seconds} s, or wait for it with a --timeout over {seconds}")
        }
        Advice::ReadJournal => {
            "reads the project's task journal in place of the server".into()
        }
        Advice::NameTaskFile => "name a journal or a saved /tasks reply with --from FILE".into(),
        Advice::NameTenant => "name one of them with --tenant ID".into(),
        Advice::StartLocalList => "without Bernstein, add a task with `sdd task add TITLE --accept`".into(),
        Advice::FetchTasks => "to fetch the tasks of another clone, run `sdd sync`".into(),
        Advice::UseLocalList => "this project has a local list too; add --local to use that in place of Bernstein".into(),
        Advice::UseServer => "run this without --from or --offline".into(),

        Advice::TakeSnapshot => "take one with `sdd checkpoint`".into(),
        Advice::NameSnapshot => "give latest, latest~N, an id from `sdd list`, or the path of a snapshot file".into(),
        Advice::KeepDetails => "plan from the server or the journal, or from a snapshot of `sdd checkpoint --details`".into(),
        Advice::OpenSnapshot => "open it with `sdd show PATH`".into(),

        Advice::FindTask => "`sdd inbox` lists your tasks, and `sdd status` everyone's".into(),
        Advice::FindReadyTask => {
            "take a task that is ready; `sdd status` lists them first, and what the others wait on".into()
        }
        Advice::NameTask => "name the one that you mean, by its id".into(),
        Advice::Resume(id) => format!("take one, as in `sdd resume {id}`"),
        Advice::Take(id) => format!("a person can take one over, as in `sdd resume {id} --take`"),
        Advice::TakeOne(name) => format!("name a task, a branch or a capture, as in `sdd resume --take {name}`"),
        Advice::Cancel(id) => format!("if the task is a mistake, cancel it: `sdd task cancel {id}`"),
        Advice::Reopen(id) => format!("to take this task up again, reopen it: `sdd task reopen {id}`"),
        Advice::Accept(id) => format!("accept it first: `sdd accept {id}`"),
        Advice::RequestTakeover(id) => {
            format!("to go on with it, an agent asks with `sdd takeover request {id}`, and a person runs `sdd resume {id} --take`")
        }
        Advice::AnswerTakeover(id) => {
            format!("a person answers with `sdd takeover approve {id}` or `sdd takeover deny {id}`")
        }
        Advice::ApproveAgain(id) => {
            format!("run `sdd takeover approve {id}` again; it goes on from whatever state the task is in")
        }
        Advice::ListTakeovers => "`sdd takeover list` shows the open requests, and `sdd audit` the answers".into(),
        Advice::NameAsker => "say whose request you mean with --for AGENT".into(),
        Advice::AnswerAsAPerson => {
            "ask the owner to run this in a terminal of their own, without --agent or SDD_AGENT and outside an agent's worktree".into()
        }
        Advice::NameRemote => "name one, by its name or URL: `sdd sync REMOTE`".into(),
        Advice::OnlyPull => "where the remote may only be read, use `sdd sync --pull`".into(),
        Advice::SkipPushHook => "your pre-push hook has refused; to push without it, use `sdd sync --no-verify`".into(),
        Advice::Allow(names) => {
            let flags: Vec<String> = names.iter().map(|name| format!("--allow={}", quoted(name))).collect();
            format!("if that may leave, run this again with `{}`", flags.join(" "))
        }
        Advice::RewriteCommit(commit) => {
            format!("if not, take it out of commit {} and those after it, as with `git rebase -i`", short(commit))
        }
        Advice::PlanNewRun => "if the run is over, `sdd plan` writes the plan for a new one, whose tasks can be resumed".into(),
        Advice::Stash { spares_records } => {
            let paths = if *spares_records { " -- :/ ':(top,exclude,glob)**/.sdd/**'" } else { "" };
            format!("set the edits here aside with `git stash -u{paths}`, and try again")
        }
        Advice::MoveAway(files) => {
            format!("move it away, or stash it with `git stash --all -- {}`, and try again", pathspecs(files))
        }
        Advice::Unstage(files) => format!("if you do not need that, run `git reset -q -- {}`, and try again", pathspecs(files)),
        Advice::EndOperation(name) => format!("finish it, or give it up with `git {}`, and try again", way_to_abort(name)),
        Advice::KeepOnBranch(commit) => {
            let commit = short(commit);
            format!("keep them with `git branch kept-{commit} {commit}`, and try again")
        }
        Advice::MergeByHand(commit) => {
            format!("merge it yourself: run `git merge --squash {commit}`, settle any conflict, and save a note before you commit")
        }
        Advice::MergeBase(commit) => {
            format!("take in the commits that the work starts from with `git merge --no-edit {commit}`, and then resume again")
        }
        Advice::MergeRun(commit) => {
            format!("run `git merge --no-edit {commit}`, settle the conflicts and commit, and then try again")
        }
        Advice::ResumeOnBranch { task_id, branch, capture, take } => {
            let capture = capture.as_ref().map_or(String::new(), |id| format!(" --capture {id}"));
            let take = if *take { " --take" } else { "" };
            let task = task_id.as_ref().map_or(String::new(), |id| format!(" {}", quoted(id)));
            format!("`sdd resume{task}{take}{capture} --branch {}` gives the work on a new branch", quoted(branch))
        }
        Advice::FindCapture => "`sdd work list` shows the captures".into(),
        Advice::UndoByName(id) => format!("`sdd undo {id}` takes back what it can of that step all the same"),
        Advice::UndoAnothers(id, step) => format!("`sdd undo {id}` takes back {step}"),
        Advice::UndoIn(top) => format!("`sdd undo -C {}` takes that back", quoted(top)),
        Advice::CompareCaptures(old, new) => {
            format!("to take it back by hand, see what that step did: `sdd work diff {} {}`", short(old), short(new))
        }
        Advice::SaveKeptNote { path, agent, needs_task } => {
            let quoted = quoted(&path.to_string_lossy());
            let task = if *needs_task { " TASK" } else { "" };
            format!("the note's text is kept; save it later with `sdd note save{task} --agent {agent} --input {quoted}`")
        }
    }
}

fn pathspecs(files: &[String]) -> String {
    let from_top = |file| quoted(&format!(":(top,literal){file}"));
    Vec::from_iter(files.iter().take(100).map(from_top)).join(" ")
}
