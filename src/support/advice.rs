//! Ways out of an error that take a command, a flag or a tool. Each adapter words them for its own caller.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Advice {
    StartServer,
    CheckUrl,
    /// The form that a server's URL has.
    FixUrl,
    NameServer,
    GiveToken,
    NameAuthority,
    AllowMoreTime,
    /// The rate limit lifts in this many seconds.
    WaitOutLimit(u64),
    ReadJournal,
    NameTaskFile,
    NameTenant,
    UseServer,
    StartLocalList,
    FetchTasks,
    UseLocalList,

    TakeSnapshot,
    NameSnapshot,
    OpenSnapshot,
    KeepDetails,

    FindTask,
    FindReadyTask,
    NameTask,
    /// These eight have a task's id.
    Cancel(String),
    Reopen(String),
    Resume(String),
    Take(String),
    /// It has the arguments that choose one of several states.
    TakeOne(String),
    Accept(String),
    RequestTakeover(String),
    AnswerTakeover(String),
    ApproveAgain(String),
    ListTakeovers,
    NameAsker,
    AnswerAsAPerson,
    NameRemote,
    OnlyPull,
    SkipPushHook,
    /// Each is a file, or the id of a commit whose message has matched.
    Allow(Vec<String>),
    /// The oldest commit that has something which may not leave.
    RewriteCommit(String),
    PlanNewRun,
    /// With `spares_records`, a plain stash would take the files in `.sdd/` along.
    Stash {
        spares_records: bool,
    },
    /// The files, from the top of the checkout.
    MoveAway(Vec<String>),
    /// Git's word for what it is in the middle of.
    EndOperation(String),
    /// The files whose staged versions are in the way.
    Unstage(Vec<String>),
    /// A commit that is on no branch.
    KeepOnBranch(String),
    /// The commit that has the work.
    MergeByHand(String),
    /// The commit that the work starts from, which this checkout lacks.
    MergeBase(String),
    /// The tip of an archived run's branch.
    MergeRun(String),
    /// The `resume` that was refused, with a new branch.
    ResumeOnBranch {
        /// There is none for the state of a checkout.
        task_id: Option<String>,
        branch: String,
        capture: Option<String>,
        take: bool,
    },
    FindCapture,
    /// The id of the capture that ended the step which was refused.
    UndoByName(String),
    /// The same for the last step of anyone, and that step in words.
    UndoAnothers(String, String),
    /// The top of the worktree that has the last step.
    UndoIn(String),
    /// The ids of an older and a newer capture.
    CompareCaptures(String, String),
    /// The note could not be saved, and its text is in this file.
    SaveKeptNote {
        path: PathBuf,
        agent: String,
        /// The text names no task and none was found for it, so a later save could put it on the wrong one.
        needs_task: bool,
    },
}
