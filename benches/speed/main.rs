//! Times whole processes, and checks what they produce. Run it with scripts/benchmark.sh.

#[path = "../../tests/support/mod.rs"]
mod support;

mod growth;
mod hand_overs;
mod history;
mod local;
mod measure;
mod night;
mod notes;
mod report;
mod rivals;
mod sessions;
mod sync;
mod work;

fn main() {
    let args: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    match args.first().map(String::as_str) {
        Some(measure::LAUNCH) => measure::launch(&args[1..]),
        Some("rivals") => rivals::report(),
        Some("growth") => growth::report(),
        Some("night") => night::report(),
        Some("notes") => notes::report(),
        Some("work") => work::report(),
        Some("hand-overs") => hand_overs::report(),
        Some("local") => local::report(),
        Some("sync") => sync::report(),
        Some("sessions") => sessions::report(),
        Some("report") => report::report(),
        Some("history") => history::report(),
        Some(other) => panic!("the benchmark has no part `{other}`"),
        None => {
            rivals::report();
            night::report();
            history::report();
            report::report();
            notes::report();
            work::report();
            hand_overs::report();
            local::report();
            sync::report();
            sessions::report();
            growth::report();
        }
    }
}
