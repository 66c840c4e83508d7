//! How long `sdd run` goes on after the real orchestrator has ended its run.

use serde_json::{Value, json};

use crate::support::orchestrator::{COMMIT, Orchestrator};
use crate::support::{Run, isolation};

const NIGHTS: usize = 3;

pub fn report() {
    if !isolation::is_isolated() {
        let (is_success, text) = isolation::run_again(&["night"]);
        assert!(is_success, "{text}");
        return print!("{text}");
    }
    let seconds = [(); NIGHTS].map(|()| format!("{:.1}", seconds_after_the_end()));
    println!(
        "`sdd run --with-work` ends {} s after the run.\n",
        seconds.join(", ")
    );
}

fn seconds_after_the_end() -> f64 {
    let steps = json!([{"title": "One", "role": "backend"}, {"title": "Two", "role": "qa"}]);
    let stages = json!([{"name": "all", "steps": steps}]);
    let run = Orchestrator::prepare(stages, json!({"One": [COMMIT], "Two": [COMMIT]}));
    let script = "git clone -q --bare . ../origin.git; git remote add origin ../origin.git
        sdd run plan.yaml --output ../night --with-work";
    Run::of(&mut run.shell(script)).ok();
    let now = chrono::Utc::now().timestamp_millis() as f64 / 1000.0;
    let end = run
        .project
        .shell("grep -h run_completed .sdd/runs/*/journal.jsonl")
        .ok();
    let end: Value = end.json();
    now - end["ts"].as_f64().unwrap()
}
