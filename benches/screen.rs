//! Measures the screen for secrets: what it finds, what it flags, and how long it takes to start.
//! `docs/secrets.md` has the method and the figures.

// The modules are private to the library, and only a part of each is used here.
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../src/secrets/mod.rs"]
mod secrets;
#[allow(dead_code)]
#[path = "../src/support/words.rs"]
pub mod words;
mod support {
    pub use super::words;
}

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regex::bytes::Regex;

use secrets::{Secrets, is_file_of_secrets};

const USAGE: &str = "usage: cargo bench --bench screen -- \
    recall GITLEAKS_TOML [SEED] | history REPOSITORY [REVISION] | noise [SEED] | start [FILE]";

const TOKENS_PER_RULE: usize = 20;

/// `@` stands for the vendor and `%` for the token.
const ASSIGNMENTS: [&str; 5] = [
    "@_API_KEY=%",
    "@_token: %",
    "\"@Secret\": \"%\",",
    "const @ApiKey: string = '%';",
    "@_password = \"%\"",
];

/// These rules describe a command or a file, from which no token can be taken.
const NO_TOKENS: [&str; 4] = [
    "curl-auth-header",
    "curl-auth-user",
    "kubernetes-secret-yaml",
    "nuget-config-password",
];

/// The unit tests of the included module ask for this.
#[cfg(test)]
#[allow(dead_code)]
fn seeded() -> Config {
    Config::default()
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let seed = |rest: &[&str]| rest.first().unwrap_or(&"1").parse::<u64>();
    match arguments[..] {
        ["recall", rules, ref rest @ ..] => recall(rules, seed(rest)?)?,
        ["history", repository] => history(repository, "HEAD")?,
        ["history", repository, revision] => history(repository, revision)?,
        ["noise", ref rest @ ..] => noise(seed(rest)?),
        ["start"] => start("Fix the login page and update docs/install.md"),
        ["start", file] => start(&fs::read_to_string(file)?),
        [] => println!("{USAGE}"),
        _ => bail!(USAGE),
    }
    Ok(())
}

/// A process compiles the patterns once, so it can take only one sample.
fn start(text: &str) {
    let began = Instant::now();
    let kind = Secrets::default().kind_in(text);
    println!("{} µs, found: {kind:?}", began.elapsed().as_micros());
}

fn noise(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; 1 << 20];
    let mut matches = 0;
    for _ in 0..300 {
        random.fill(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        matches += Secrets::default().in_file(&text).len();
    }
    println!("{matches} matches in 300 MiB of random bytes");
}

#[derive(serde::Deserialize)]
struct Rules {
    rules: Vec<Rule>,
}

#[derive(serde::Deserialize)]
struct Rule {
    id: String,
    regex: Option<String>,
}

#[derive(Default)]
struct Tally {
    tokens: usize,
    found: usize,
    whole: usize,
    misses: BTreeMap<String, usize>,
}

impl Tally {
    fn try_out(&mut self, rule: &str, text: &str, token: &str) {
        let found = Secrets::default().in_file(text);
        self.tokens += 1;
        self.whole += usize::from(found.iter().any(|(secret, _)| secret.contains(token)));
        if found.is_empty() {
            *self.misses.entry(rule.to_owned()).or_default() += 1;
        } else {
            self.found += 1;
        }
    }

    fn print(&self, title: &str) {
        let share = |part: usize| 100.0 * part as f64 / self.tokens as f64;
        println!(
            "{title}: {} of {} tokens ({:.1}%) of {} rules, {:.1}% from end to end\n  missed: {:?}",
            self.found,
            self.tokens,
            share(self.found),
            self.tokens / TOKENS_PER_RULE,
            share(self.whole),
            self.misses,
        );
    }
}

fn recall(path: &str, seed: u64) -> Result<()> {
    let Rules { rules } = toml::from_str(&fs::read_to_string(path)?)?;
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    });
    let mut random = fastrand::Rng::with_seed(seed);
    let [mut assigned, mut by_id, mut bare]: [Tally; 3] = Default::default();
    for Rule { id, regex } in rules {
        let Some(pattern) = regex.filter(|_| !NO_TOKENS.contains(&&*id)) else {
            continue;
        };
        let vendor = id.split('-').next().unwrap_or_default();
        let needs_a_name = pattern.contains("=>");
        let tokens = tokens(&pattern, needs_a_name, &mut runner, &mut random)
            .with_context(|| format!("in the rule {id}"))?;
        for (token, form) in tokens.iter().zip(ASSIGNMENTS.iter().cycle()) {
            assigned.try_out(&id, &form.replace('@', vendor).replace('%', token), token);
            let name = id.to_uppercase().replace('-', "_");
            by_id.try_out(&id, &format!("{name}={token}"), token);
            if !needs_a_name {
                bare.try_out(&id, &format!("see {token} here"), token);
            }
        }
    }
    assigned.print("assigned");
    by_id.print("assigned to the id of the rule");
    bare.print("bare");
    Ok(())
}

fn tokens(
    pattern: &str,
    needs_a_name: bool,
    runner: &mut TestRunner,
    random: &mut fastrand::Rng,
) -> Result<Vec<String>> {
    // A vendor's prefix has one spelling, and the generator takes no anchors.
    let pattern = [r"|\b)", "|$)", r"|\z)"]
        .iter()
        .fold(pattern.trim_start_matches("(?i)").to_owned(), |it, end| {
            it.replace(end, ")")
        })
        .replace("(?:^|", "(?:")
        .replace("(?:$|", "(?:")
        .replace(r"\b", "")
        // The dots of this host are meant as dots.
        .replace(".slack.com", r"\.slack\.com");
    let texts = proptest::string::bytes_regex(&format!("(?-u){pattern}"))?;
    let rule = Regex::new(&format!("(?-u)^(?:{pattern})$"))?;
    // A short group is only a part of the token, unless the rest of the match is a name.
    let token_in = |text: &[u8]| {
        let groups = rule.captures(text).context("the text does not match")?;
        let longest = groups.iter().skip(1).flatten().max_by_key(|it| it.len());
        let token = longest.filter(|it| needs_a_name || 2 * it.len() > text.len());
        anyhow::Ok(token.map_or(0..text.len(), |it| it.range()))
    };
    let mut tokens = Vec::new();
    for _ in 0..TOKENS_PER_RULE {
        let tree = texts.new_tree(runner).map_err(anyhow::Error::msg)?;
        let mut text = tree.current();
        // The generator picks `_` as often as all of `a-z`, so each character is drawn again, evenly.
        for at in token_in(&text)? {
            let mut choices: Vec<u8> = (b'!'..=b'~').collect();
            random.shuffle(&mut choices);
            choices.push(text[at]);
            for choice in choices {
                text[at] = choice;
                if rule.is_match(&text) {
                    break;
                }
            }
        }
        tokens.push(String::from_utf8_lossy(&text[token_in(&text)?]).into_owned());
    }
    Ok(tokens)
}

fn history(repository: &str, revision: &str) -> Result<()> {
    let git = |arguments: &str| {
        let mut command = Command::new("git");
        command.args(["-C", repository]).args(arguments.split(' '));
        command
    };
    let log = git("log --raw --no-abbrev --no-renames --no-merges --diff-filter=AM --format=%H")
        .args([revision, "--"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(log.status.success(), "git log failed");
    let mut reader = git("cat-file --batch")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut requests = reader.stdin.take().context("git has no input")?;
    let mut answers = BufReader::new(reader.stdout.take().context("git has no output")?);
    let mut read = |id: &str| -> Result<Option<String>> {
        writeln!(requests, "{id}")?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let Some(size) = header.split_whitespace().nth(2) else {
            return Ok(None);
        };
        let mut content = vec![0; size.parse::<usize>()? + 1];
        answers.read_exact(&mut content)?;
        content.pop();
        Ok(Some(String::from_utf8_lossy(&content).into_owned()))
    };
    let (mut commit, mut changes, mut flagged, mut absent) = ("", 0, 0, 0);
    let log = String::from_utf8_lossy(&log.stdout);
    for line in log.lines().filter(|line| !line.is_empty()) {
        let Some((entry, path)) = line.split_once('\t') else {
            commit = &line[..8];
            continue;
        };
        let [_, _, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..] else {
            bail!("git printed {line}");
        };
        let Some(text) = read(new)? else {
            absent += 1;
            continue;
        };
        changes += 1;
        let mut found = Secrets::default().in_file(&text);
        if !found.is_empty() {
            let earlier = read(old)?.unwrap_or_default();
            found.retain(|(secret, _)| !earlier.contains(secret));
        }
        if status == "A" && is_file_of_secrets(path.rsplit('/').next().unwrap_or(path)) {
            found.push((String::new(), "its name"));
        }
        if let Some((secret, kind)) = found.first() {
            flagged += 1;
            println!("{commit} {path}: {kind} {:?}", words::clip(secret, 32));
        }
    }
    drop(requests);
    reader.wait()?;
    println!(
        "{flagged} of {changes} file changes are flagged, and {absent} more could not be read"
    );
    Ok(())
}
