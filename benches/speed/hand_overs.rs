//! What handing a task over costs: in git processes, and in a repository with a long history.

use std::fmt::Write;

use crate::measure::Cost;
use crate::support::Run;
use crate::support::sandbox::SDD;
use crate::support::team::Team;

const ROUNDS: usize = 21;

/// Counts git's own children too.
fn git_processes(team: &Team, checkout: &str, line: &str) -> usize {
    let trace = "strace -f -o ../trace -e trace=execve -e status=successful";
    team.ok(checkout, &format!("unset SDD_AGENT; {trace} sdd {line}"));
    let is_git = |call: &&str| {
        let program = call.split('"').nth(1).unwrap_or_default();
        program.rsplit('/').next().unwrap().starts_with("git")
    };
    team.read(checkout, "../trace")
        .lines()
        .filter(is_git)
        .count()
}

/// Each holder commits and edits, and the first has made an edit of its own by the time that the task is back.
fn there_and_back() {
    let team = Team::new();
    let act = |checkout, script: &str| team.ok(checkout, &format!("unset SDD_AGENT; {script}"));
    team.ok("a", "git switch -qc feature; give --no-work");
    act(
        "a",
        "sdd accept $T; echo One > one; commit; sed -i s/1/one/ lines",
    );
    println!("| Command | Git processes |\n|---|---|");
    let row = |name, count| println!("| {name} | {count} |");
    let release = git_processes(&team, "a", "task release");
    let sync = git_processes(&team, "a", "sync");
    act("b", "sdd sync");
    let resume = git_processes(&team, "b", "resume $T");
    act("b", "commit; sed -i s/5/five/ lines");
    let release_again = git_processes(&team, "b", "task release");
    act("b", "sdd sync");
    act("a", "sed -i s/9/nine/ lines; sdd sync");
    let resume_again = git_processes(&team, "a", "resume $T");
    row("`task release`", release);
    row("`resume`, in a fresh clone", resume);
    row("`task release` there", release_again);
    row("`resume`, back in the first", resume_again);
    row(
        "Those four: a hand-over and back",
        release + resume + release_again + resume_again,
    );
    row("`sync`", sync);
    assert_eq!(
        team.read("a", "lines"),
        "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n"
    );
    act("a", "save; sdd sync");
    row(
        "`resume --take`, with its fetch and two syncs",
        git_processes(&team, "c", "resume --take"),
    );
    assert_eq!(team.view("c"), team.view("a"));
    for (name, script) in [
        ("an edit", "step 'sed -i s/3/three/ lines'"),
        (
            "an edit, with a later one by hand",
            "step 'sed -i s/3/three/ lines'; sed -i s/7/seven/ lines",
        ),
        (
            "an edit and a commit",
            "step 'sed -i s/3/three/ lines; commit'",
        ),
        (
            "that, with a later edit by hand",
            "step 'sed -i s/3/three/ lines; commit'; sed -i s/one/1/ lines",
        ),
    ] {
        act("c", script);
        println!(
            "| `undo` of {name} | {} |",
            git_processes(&team, "c", "undo")
        );
        assert!(!team.read("c", "lines").contains("three"));
    }
}

/// The clones `b` and `c` each have so many commits, branches and entries in the reflog of HEAD.
fn with_history(commits: usize, branches: usize, reflog_entries: usize) -> Team {
    let team = Team::new();
    let mut script = "reset refs/heads/main\nfrom refs/heads/main^0\n".to_owned();
    for number in 0..commits {
        let (time, file) = (1_600_000_000 + number * 60, number % 200);
        let header = format!("committer Test <test@example.com> {time} +0000\ndata 4\nEdit");
        let change = format!("M 100644 inline src/{file}\ndata 8\n{number:07}");
        writeln!(script, "commit refs/heads/main\n{header}\n{change}\n").unwrap();
    }
    let mut import = team.sandbox.program("git");
    import.args(["-C", "../origin.git", "fast-import", "--quiet"]);
    Run::fed(&mut import, script).ok();
    let apart = commits / branches;
    let grow = format!(
        r#"git pull -q
        git rev-list main | awk 'NR % {apart} == 0 {{ print "create refs/heads/old-" NR / {apart}, $1 }}' | git update-ref --stdin
        git gc -q; entry=$(tail -n 1 .git/logs/HEAD); yes "$entry" | head -n {reflog_entries} >> .git/logs/HEAD"#
    );
    team.ok("a", "give --no-work");
    team.ok("b", &grow);
    team.ok(
        "c",
        &format!("{grow}; sdd sync; sdd accept $T; git switch -qc feature; echo New > new; save; sleep 2; git status"),
    );
    team
}

/// The task goes from `giver` to `taker`, with a new commit and a new edit.
fn round(team: &Team, [giver, taker]: [&str; 2], old_branch: &str) -> [Cost; 5] {
    let cost = |checkout: &str, words: &[&str], expected: &str| {
        let (folder, agent) = (format!("../{checkout}"), format!("SDD_AGENT={checkout}"));
        let start = ["env", "-C", &folder, &agent, SDD];
        let (cost, output) = Cost::of(&team.sandbox, &[&start, words].concat());
        assert!(output.contains(expected), "no `{expected}` in:\n{output}");
        cost
    };
    let edit = "echo $RANDOM $RANDOM > src/0";
    let hook = ["hook", "claude", "step"];
    team.ok(
        giver,
        &format!("commit; git switch -q {old_branch}; {edit}"),
    );
    let on_old_branch = cost(giver, &hook, "");
    team.ok(giver, &format!("git checkout -qf feature; {edit}"));
    let on_its_branch = cost(giver, &hook, "");
    team.ok(giver, edit);
    let save = cost(
        giver,
        &["note", "save", "--progress", "Words"],
        "captured as",
    );
    team.ok(giver, edit);
    let release = cost(giver, &["task", "release"], "captured as");
    team.ok(giver, "sdd sync");
    team.ok(taker, "sdd sync");
    let resume = cost(taker, &["resume", &team.task], "Restored");
    assert_eq!(team.view(taker), team.view(giver));
    [on_its_branch, on_old_branch, save, release, resume]
}

fn in_a_long_history() {
    let teams = [with_history(200, 2, 1), with_history(50_000, 2000, 100_000)];
    let mut rounds = [Vec::new(), Vec::new()];
    for number in 0..ROUNDS {
        let sides = [["c", "b"], ["b", "c"]][number % 2];
        rounds[0].push(round(&teams[0], sides, "old-1"));
        rounds[1].push(round(&teams[1], sides, "old-1999"));
    }
    println!("| Command | In a small repository: ms | In a large one |\n|---|---|---|");
    let names = [
        "A hook",
        "A hook on an old branch",
        "`note save`",
        "`task release`",
        "`resume`",
    ];
    for (at, name) in names.iter().enumerate() {
        let median = |rounds: &Vec<[Cost; 5]>| {
            Cost::typical(&Vec::from_iter(rounds.iter().map(|costs| costs[at]))).wall_ms
        };
        let [small, large] = rounds.each_ref().map(median);
        println!("| {name} | {small:.0} | {:.2}x |", large / small);
    }
}

pub fn report() {
    there_and_back();
    println!();
    in_a_long_history();
    println!();
}
