//! When to say less, or nothing, and what else to offer.

use serde_json::Value;

use crate::Project;
use crate::client::{AUTOMATIC, INVOKED};

/// A file that shows how a line begins, but not how it ends.
fn choices() -> String {
    let lines = ["north", "tulip", "amber", "piano"].map(|word| format!("registry.register_handler({word}_thing)\n"));
    format!("{}registry.▮", lines.concat())
}

#[test]
fn a_key_gets_only_what_is_likely_and_an_invoked_request_gets_the_best_guess() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("handlers.py", &choices());
    assert_eq!(client.suggest(AUTOMATIC), "register_handler");

    client.type_text("register_handler(");
    let silent = client.explain(AUTOMATIC);
    assert!(silent["text"] == "" && silent["remembered"] == false, "{silent}");
    let guess = client.explain(INVOKED);
    assert!(
        guess["text"].as_str().unwrap().ends_with("_thing)") && guess["confidence"].as_f64().unwrap() < 0.5,
        "{guess}"
    );
}

#[test]
fn a_first_word_is_shown_at_lower_odds_than_what_follows_it() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    let lines = ["pear", "plum", "fig", "plum", "pear", "fig"].map(|fruit| format!("basket.add_{fruit}(size=2)\n"));
    client.open("fruit.py", &format!("{}basket.▮", lines.concat()));
    let word = client.explain(AUTOMATIC);
    assert!(["add_pear", "add_plum", "add_fig"].contains(&word["text"].as_str().unwrap()), "{word}");
    assert!((0.25..0.5).contains(&word["confidence"].as_f64().unwrap()), "{word}");
}

#[test]
fn an_invoked_request_has_alternatives_where_the_repository_does() {
    let project = Project::new();
    for (number, name) in ["lock_gate", "raise_bridge", "lock_gate", "raise_bridge"].iter().enumerate() {
        project.write(&format!("guard{number}.py"), &format!("def watch(castle):\n    castle.{name}()\n"));
    }
    let mut client = project.server(Value::Null);
    client.open("guard.py", "def watch(castle):\n    castle.▮\n");
    let list = client.request("textDocument/inlineCompletion", client.here(INVOKED));
    let mut texts: Vec<_> =
        list["items"].as_array().unwrap().iter().map(|item| item["insertText"].as_str().unwrap()).collect();
    texts[..2].sort_unstable();
    assert_eq!(texts[..2], ["lock_gate()", "raise_bridge()"]);
    assert!(
        client.request("textDocument/inlineCompletion", client.here(AUTOMATIC))["items"].as_array().unwrap().len() <= 1
    );
}
