//! Each documented way to install, in a fresh home outside the checkout.

use crate::support::stand_in::StandIn;
use crate::support::*;
use crate::{shell, wheel};

#[test]
fn pip_pipx_and_uvx_each_take_a_snapshot() {
    let ways = docs::blocks("docs/install.md", "From the wheel", "sh");
    assert_eq!(ways.len(), 3);
    for way in ways {
        let project = StandIn::new(vec![task("t", "open")]).sandbox();
        let copy = format!(
            "command -v sdd && exit 1; mkdir dist; cp '{}' dist; PATH=$HOME/.local/bin:$PATH",
            wheel()
        );
        Run::of(&mut shell(&project, &format!("{copy}\n{way}")))
            .ok()
            .says("0 of 1 job done");
        assert_eq!(
            read_json(&project.snapshots()[0])["goal"],
            "Ship the orders API"
        );
    }
}

#[test]
fn the_wheel_is_for_any_linux_and_holds_the_program_alone() {
    let list = format!(
        "python3 -c 'import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist())' '{}'",
        wheel()
    );
    let names = Run::of(&mut shell(&Sandbox::new(), &list)).ok().stdout;
    let files: Vec<&str> = names
        .split_whitespace()
        .filter(|name| !name.contains(".dist-info/"))
        .collect();
    assert_eq!(
        files,
        [concat!(
            "sdd_checkpoint-",
            env!("CARGO_PKG_VERSION"),
            ".data/scripts/sdd"
        )]
    );
    assert!(
        wheel().contains(".manylinux_2_17_") && names.contains("LICENSE"),
        "{names}"
    );
}

#[test]
fn the_archive_has_the_same_program() {
    let pack = repository().join("scripts/build-archive.sh");
    let script = format!(
        "cp '{}' .; tar -xzf \"$('{}' ./*.whl)\"; cd sdd-*/; ls; ./sdd --version",
        wheel(),
        pack.display()
    );
    let expected = concat!(
        "LICENSE\nREADME.md\nsdd\nsdd ",
        env!("CARGO_PKG_VERSION"),
        "\n"
    );
    assert_eq!(
        Run::of(&mut shell(&Sandbox::new(), &script)).ok().stdout,
        expected
    );
}
