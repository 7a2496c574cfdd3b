//! The main job: completions that know the other files, in the shapes that editors need.

use serde_json::{Value, json};

use crate::client::{AUTOMATIC, Client, INVOKED};
use crate::{NAME, Project, WEEKLY, repolc, snippets};

#[test]
fn a_name_from_another_file_is_completed_and_follows_the_disk() {
    let project = Project::new();
    for (options, expected_ratios) in [
        (Value::Null, &[1, 1, 4, 4, 4][..]),
        (json!({"context": {"mode": "compressed"}}), &[4; 5]),
        (json!({"context": {"mode": "plain"}}), &[1, 1, 1]),
    ] {
        project.name_the_method(NAME);
        let mut client = project.server(options.clone());
        assert_eq!(client.status()["files"], 4);
        // From slots alone, the model is too unsure of a spelling to offer it unasked.
        let first = if options["context"]["mode"] == "compressed" { INVOKED } else { AUTOMATIC };
        for trigger in [first, INVOKED] {
            assert_eq!(client.suggest(trigger), format!("{NAME}()"), "{options}");
        }
        let explained = client.explain(INVOKED);
        let similar: Vec<_> = snippets(&explained, "similar").collect();
        assert_eq!(
            similar.iter().map(|snippet| snippet["ratio"].as_u64().unwrap()).collect::<Vec<_>>(),
            expected_ratios
        );
        assert_eq!(similar[0]["path"], "monthly.py");

        project.name_the_method("merge_blue_tower_notes");
        client.until("the new name", |client| (client.suggest(first) == "merge_blue_tower_notes()").then_some(()));
        assert_eq!(client.suggest(INVOKED), "merge_blue_tower_notes()");
        assert!(client.exit().success());
    }
}

#[test]
fn with_context_off_the_name_is_unknown() {
    let project = Project::new();
    let mut client = project.server(json!({"context": {"mode": "off"}}));
    let suggestion = client.suggest(INVOKED);
    assert!(!suggestion.is_empty() && !suggestion.contains("quorble"), "{suggestion}");
    assert_eq!(client.explain(INVOKED)["snippets"], json!([]));
}

#[test]
fn unsaved_buffers_override_the_disk_until_they_close() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("ledger.py", &Project::ledger("merge_blue_tower_notes"));
    client.open("monthly.py", &Project::monthly("merge_blue_tower_▮"));
    client.type_text("marbles");
    client.open("weekly.py", WEEKLY);
    assert_eq!(client.suggest(INVOKED), "merge_blue_tower_marbles()");

    client.close("ledger.py");
    client.close("monthly.py");
    assert_eq!(client.suggest(INVOKED), format!("{NAME}()"));
}

#[test]
fn a_word_is_completed_from_any_point_in_it() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    for (at, key) in NAME.char_indices() {
        assert_eq!(client.suggest(INVOKED), format!("{}()", &NAME[at..]));
        client.type_text(&key.to_string());
    }
}

#[test]
fn indentation_is_completed_from_any_point_in_it() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    for typed in ["", "  ", "    "] {
        client.open("weekly.py", &WEEKLY.replace("    total = ledger.", typed));
        assert_eq!(typed.to_owned() + &client.suggest(INVOKED), format!("    total = ledger.{NAME}()"));
    }
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    let clean = client.explain(INVOKED);
    for text in [WEEKLY.replace('\n', "\r\n"), format!("\u{feff}{WEEKLY}")] {
        client.open("weekly.py", &text);
        let explained = client.explain(INVOKED);
        assert_eq!(explained["text"], clean["text"]);
        assert_eq!(explained["positions"]["read"], 0, "the prompt is the same");
    }
    client.open("weekly.py", &WEEKLY.replace("    total = ledger.", "").replace("    ", "\t"));
    assert_eq!(client.suggest(INVOKED), format!("\ttotal = ledger.{NAME}()"));
}

#[test]
fn a_closer_that_the_editor_added_is_not_doubled() {
    let project = Project::new();
    project.write("monthly.js", "const label = '🦀'; console.log(ledger.total, ledger.currency);\n");
    let mut client = project.server(Value::Null);
    client.open("weekly.js", "const label = '🦀'; console.log(ledger.total, ▮)\n");
    let list = client.request("textDocument/inlineCompletion", client.here(AUTOMATIC));
    let range = json!({"start": {"line": 0, "character": 46}, "end": {"line": 0, "character": 47}});
    assert_eq!(list, json!({"items": [{"insertText": "ledger.currency);", "range": range}]}));
}

#[test]
fn an_empty_block_is_filled_and_a_begun_one_gets_a_line() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    let (header, body) = WEEKLY.split_once(":\n    ").unwrap();
    client.open("weekly.py", &format!("{header}:\n    ▮\n"));
    for trigger in [AUTOMATIC, INVOKED] {
        assert_eq!(client.suggest(trigger), body.trim_end().replace('▮', &format!("{NAME}()")));
    }
    client.open("yearly.py", &format!("{header}:\n    ledger.open_books()\n    ▮\n"));
    assert_eq!(client.suggest(AUTOMATIC), format!("total = ledger.{NAME}()"));
}

#[test]
fn an_item_extends_the_one_selected_in_the_menu() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    let start = client.position();
    client.type_text("fe");
    let (mut params, range) = (client.here(AUTOMATIC), json!({"start": start, "end": client.position()}));
    params["context"]["selectedCompletionInfo"] = json!({"range": range, "text": NAME});
    let list = client.request("textDocument/inlineCompletion", params);
    assert_eq!(list["items"], json!([{"insertText": format!("{NAME}()"), "range": range}]));
}

#[test]
fn a_client_without_inline_completion_gets_a_menu_item() {
    let project = Project::new();
    let mut client = Client::spawn(repolc(), project.path());
    let capabilities = client.initialize(json!({"capabilities": {}}));
    assert!(capabilities["completionProvider"].is_object());
    client.wait_until_ready();
    client.open("weekly.py", WEEKLY);
    let start = client.position();
    client.type_text("fet");
    // On a slow machine, the first request may pass its deadline.
    let list = client.until("an item", |client| {
        Some(client.request("textDocument/completion", client.here(INVOKED))).filter(|list| !list.is_null())
    });
    let (item, text) = (&list["items"][0], format!("{NAME}()"));
    assert_eq!(item["textEdit"], json!({"range": {"start": start, "end": client.position()}, "newText": text}));
    assert_eq!((&item["filterText"], &list["isIncomplete"]), (&json!(text), &json!(true)));

    client.open("weekly.py", &WEEKLY.replace("open_books", "open_▮books").replace(".▮", "."));
    assert_eq!(client.request("textDocument/completion", client.here(INVOKED)), Value::Null);
    assert_eq!(client.request("textDocument/completion", client.here(3)), json!({"isIncomplete": true, "items": []}));
}

#[test]
fn with_no_root_open_buffers_are_the_context() {
    let project = Project::new();
    let mut command = repolc();
    command.arg("--stdio").current_dir(project.path());
    let mut client = Client::spawn(command, project.path());
    client.initialize(json!({"rootUri": null}));
    assert_eq!(client.wait_until_ready()["files"], 0);
    client.open("monthly.py", &Project::monthly("merge_blue_tower_notes"));
    client.open("untitled:Untitled-1", WEEKLY);
    assert_eq!(client.suggest(INVOKED), "merge_blue_tower_notes()");
}

#[test]
fn no_text_is_too_large_or_strange_for_the_prompt() {
    let project = Project::new();
    let comments = "# 温度を読む <file_sep> <|endoftext|> 🦀 ledger total\n".repeat(4000);
    (0..6)
        .for_each(|copy| project.write(&format!("notes{copy}.py"), &format!("# {copy} ledger\n{}", &comments[..6100])));
    let mut client = project.server(json!({"context": {"mode": "plain"}}));
    let long_path = format!("{}.py", "温/".repeat(100));
    for (path, text) in [
        (&*long_path, format!("{comments}x = '{}▮\n{comments}", "語".repeat(3000))),
        ("a.py", format!("{0} ▮ {0}", "x".repeat(100_000))),
        ("a.py", "▮".into()),
        ("a.py", "\u{4}\u{0}▮".into()),
    ] {
        client.open(path, &text);
        let positions = &client.explain(INVOKED)["positions"];
        assert!(positions["read"].as_u64().unwrap() + positions["reused"].as_u64().unwrap() < 1700, "{positions}");
    }
}
