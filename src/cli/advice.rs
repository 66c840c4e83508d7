//! Advice in the words of the command line.

use super::given::GivenOptions;
use crate::support::advice::Advice;
use crate::support::words::quoted;

/// Each command in it repeats the options that were `given`. There are no words for advice that cannot be followed.
pub fn word(advice: &Advice, given: &GivenOptions) -> Option<String> {
    let sdd = |arguments: &str| format!("`{}`", given.add_to(&format!("sdd {arguments}")));
    let on = |command: &str, id: &str| sdd(&format!("{command} {}", quoted(id)));
    Some(match advice {
        Advice::Run {
            before,
            command,
            after,
        } => format!("{before}`{}`{after}", given.add_to(command)),

        Advice::StartServer => {
            "start Bernstein in this project, or name its server with --server URL".into()
        }
        Advice::CheckUrl => {
            "check that --server or BERNSTEIN_SERVER_URL names Bernstein's task server".into()
        }
        Advice::FixUrl => {
            "give --server or BERNSTEIN_SERVER_URL in the form http://HOST:PORT".into()
        }
        Advice::NameServer => "name the task server with --server URL".into(),
        Advice::GiveToken => {
            "give the server's token in BERNSTEIN_AUTH_TOKEN or with --token-file PATH".into()
        }
        Advice::NameAuthority => {
            "if a private CA signed it, name that CA with --ca-file PATH".into()
        }
        Advice::AllowMoreTime => "allow more time with --timeout SECONDS".into(),
        Advice::WaitOutLimit(seconds) => {
            format!("try again in {seconds} s, or wait for it with a --timeout over {seconds}")
        }
        Advice::ReadJournal => {
            format!(
                "`{}` reads the project's task journal in place of the server",
                given.again_offline()?
            )
        }
        Advice::NameTaskFile => "name a journal or a saved /tasks reply with --from FILE".into(),
        Advice::NameTenant => "name one of them with --tenant ID".into(),
        Advice::UseServer => "run this without --from or --offline".into(),
        Advice::StartLocalList => format!(
            "without Bernstein, add a task with {}",
            sdd("task add TITLE --accept")
        ),
        Advice::UseLocalList => {
            "this project has a local list too; add --local to use that in place of Bernstein"
                .into()
        }
        Advice::OpenSnapshot => format!("open it with {}", sdd("show PATH")),

        Advice::FindTask => format!(
            "{} lists your tasks, and {} everyone's",
            sdd("inbox"),
            sdd("status")
        ),
        Advice::FindReadyTask => {
            format!(
                "take a task that is ready; {} lists them first, and what the others wait on",
                sdd("status")
            )
        }
        Advice::NameTask => "name the one that you mean, by its id".into(),
        Advice::Resume(id) => format!("take one, as in {}", on("resume", id)),
        Advice::Accept(id) => format!("accept it first: {}", on("accept", id)),
        Advice::RequestTakeover(id) => {
            let ask = on("takeover request", id);
            let take = sdd(&format!("resume {} --take", quoted(id)));
            format!("to go on with it, an agent asks with {ask}, and a person runs {take}")
        }
        Advice::AnswerTakeover(id) => {
            format!(
                "a person answers with {} or {}",
                on("takeover approve", id),
                on("takeover deny", id)
            )
        }
        Advice::SaveKeptNote {
            path,
            agent,
            needs_task,
        } => {
            let task = if *needs_task { " TASK" } else { "" };
            let save = format!("note save{task} --agent {agent} --input");
            format!(
                "the note's text is kept; save it later with {}",
                on(&save, &path.to_string_lossy())
            )
        }
    })
}
