//! What a key costs, counted in positions, and what happens when keys come faster than answers.

use serde_json::{Value, json};

use crate::client::{AUTOMATIC, Client, INVOKED};
use crate::{NAME, Project, long_file};

fn positions(client: &mut Client, trigger: u8) -> (u64, u64) {
    let positions = &client.explain(trigger)["positions"];
    (positions["read"].as_u64().unwrap(), positions["reused"].as_u64().unwrap())
}

#[test]
fn a_key_reads_only_a_few_positions() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("weekly.py", &long_file());
    let (read, reused) = positions(&mut client, INVOKED);
    assert!(read > 600 && reused == 0, "{read} {reused}");

    for key in "zq + 1\n    y = ".chars().map(|key| (key.to_string(), "")).chain([("(".into(), ")"), ("'".into(), "'")])
    {
        client.type_with(&key.0, key.1);
        let (read, reused) = positions(&mut client, AUTOMATIC);
        assert!(read <= 4 && (read == 0 || reused > 600), "{key:?}: {read} {reused}");
    }
}

#[test]
fn typing_through_a_suggestion_keeps_it_and_reads_nothing() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    assert_eq!(client.suggest(AUTOMATIC), format!("{NAME}()"));
    for (at, key) in NAME.char_indices() {
        client.type_text(&key.to_string());
        let explained = client.explain(AUTOMATIC);
        assert_eq!(explained["text"], format!("{}()", &NAME[at + 1..]));
        assert_eq!(explained["positions"], json!({"read": 0, "reused": 0, "written": 0}));
    }
    client.type_with("(", ")");
    assert_eq!(client.suggest(AUTOMATIC), "");
}

#[test]
fn the_snippets_follow_the_typing() {
    let project = Project::new();
    project
        .write("oven.py", "def preheat(oven, dough):\n    crust = oven.bake_until_flurby(dough)\n    return crust\n");
    let mut client = project.server(Value::Null);
    client.suggest(AUTOMATIC);
    let comments = "    # Nothing of note happens on this line of the function.\n".repeat(3);
    client.type_text(&format!("x\n{comments}    oven, dough = preheat()\n    crust = oven."));
    client.until("the other file's name", |client| {
        // A request stops idle work, so each pause must be long enough for some.
        std::thread::sleep(std::time::Duration::from_millis(500));
        (client.suggest(AUTOMATIC) == "bake_until_flurby(dough)").then_some(())
    });
    client.type_text("z");
    assert!(positions(&mut client, AUTOMATIC).0 <= 4);
}

#[test]
fn a_newer_request_stops_the_reading_of_an_older_one() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("weekly.py", &long_file());
    let whole = positions(&mut client, INVOKED).0;

    // Under another name, none of that prompt is cached.
    client.open("other.py", &long_file());
    let older = client.send_request("repolc/explain", client.here(INVOKED));
    std::thread::sleep(std::time::Duration::from_millis(20));
    let (read, reused) = positions(&mut client, INVOKED);
    assert_eq!(client.reply(older)["error"]["code"], -32801);
    assert!(read > whole / 2, "the older request read on: {reused} of {whole}");
}

#[test]
fn a_burst_of_keys_gets_one_reply_each_in_order_and_the_right_last_one() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("weekly.py", &long_file().replace("total = ledger.", ""));
    let mut ids = Vec::new();
    for (at, key) in "total = ledger.fetch".char_indices() {
        client.type_text(&key.to_string());
        if let Some(older) = ids.last().filter(|_| at % 2 == 0) {
            client.notify("$/cancelRequest", json!({"id": older}));
        }
        ids.push(client.send_request("textDocument/inlineCompletion", client.here(AUTOMATIC)));
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let replies: Vec<Value> = ids.iter().map(|&id| client.reply(id)).collect();
    assert_eq!(replies[19]["result"]["items"][0]["insertText"], format!("{}()", &NAME[5..]));
    assert!(replies[0]["result"] == json!({"items": []}), "{}", replies[0]);
    assert!(replies.iter().all(|reply| reply["result"]["items"].is_array() || reply["error"]["code"] == -32800));

    let answered = client.heard.iter().filter(|message| message["result"]["items"].is_array());
    assert!(answered.map(|message| message["id"].as_u64()).is_sorted());
}

#[test]
fn a_suggestion_for_text_that_has_changed_is_withheld() {
    let project = Project::new();
    let mut client = project.server(Value::Null);
    client.open("weekly.py", &long_file());
    let id = client.send_request("textDocument/inlineCompletion", client.here(INVOKED));
    client.type_text("zz");
    assert_eq!(client.reply(id)["result"], json!({"items": []}));
}
