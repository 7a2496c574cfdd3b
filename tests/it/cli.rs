//! `repolc complete` and `repolc doctor`.

use serde_json::Value;

use crate::{NAME, Project, WEEKLY, failure, repolc, snippets, stdout, use_model};

#[test]
fn the_readme_example_completes() {
    let _cores = use_model();
    let arguments = "complete examples/pottery/glaze.py:10:17 --root examples/pottery";
    assert!(include_str!("../../README.md").contains(arguments));
    let line = stdout(repolc().current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments.split(' ')));
    assert!(line.starts_with("climb_to_cone(cone="), "{line}");
}

#[test]
fn explain_and_json_tell_the_same() {
    let project = Project::new();
    project.write("weekly.py", &format!("\u{feff}{}", WEEKLY.replace('▮', "").replace('\n', "\r\n")));
    let complete =
        |flags: &[&str]| stdout(repolc().current_dir(project.path()).args(["complete", "weekly.py:6:20"]).args(flags));
    assert_eq!(complete(&[]), format!("{NAME}()\n"));
    assert!(!complete(&["--mode", "off"]).contains(NAME));

    let lines = complete(&["--json", "--type", "z"]);
    let [first, key]: [Value; 2] = serde_json::from_str(&format!("[{}]", lines.trim().replace('\n', ","))).unwrap();
    assert_eq!(
        (&first["text"], &snippets(&first, "similar").last().unwrap()["ratio"]),
        (&format!("{NAME}()").into(), &4.into())
    );
    assert!(first["milliseconds"]["compress"].as_f64().unwrap() > 0.0);
    assert!(key["positions"]["read"].as_u64().unwrap() <= 4, "{key}");

    let explained = complete(&["--explain", "--type", "z"]);
    let read = format!("Positions: {} read, 0 reused", first["positions"]["read"]);
    for expected in [
        "monthly.py:1  plain",
        "compressed 4×",
        "(a definition)",
        "Confidence: ",
        "│ class Ledger:",
        &read,
        "After typing 'z'",
        "Time: ",
    ] {
        assert!(explained.contains(expected), "{expected} is not in {explained}");
    }
}

#[test]
fn guesses_save_steps_where_the_answer_is_a_copy() {
    let project = Project::new();
    let answer = stdout(repolc().current_dir(project.path()).args(["complete", "weekly.py:6:20", "--json"]));
    let answer: Value = serde_json::from_str(&answer).unwrap();
    assert!(2 * answer["steps"].as_u64().unwrap() <= answer["positions"]["written"].as_u64().unwrap(), "{answer}");
}

#[test]
fn a_bad_place_is_named() {
    let project = Project::new();
    project.write("blob.py", "a\0");
    for (place, cause) in [
        ("weekly.py", "FILE:LINE:COLUMN"),
        ("weekly.py:0:1", "the line must be a number from 1"),
        ("weekly.py:1:x", "the column must be a number from 1"),
        ("weekly.py:99:1", "weekly.py ends at line 8"),
        ("weekly.py:6:21", "line 6 of weekly.py ends at column 20"),
        ("gone.py:1:1", "cannot read gone.py"),
        ("blob.py:1:1", "blob.py is not text"),
    ] {
        let message = failure(repolc().current_dir(project.path()).args(["complete", place]));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn doctor_names_the_device_and_runs_the_model() {
    let _cores = use_model();
    let report = stdout(repolc().arg("doctor"));
    for expected in
        ["ok      model", "ok      ONNX Runtime", "ok      device", "ok      CPU features", "positions a second"]
    {
        assert!(report.contains(expected), "{report}");
    }
}
