//! A typist who never waits, in a workspace that never rests. A test runs it briefly, and `benches/soak.rs` at length.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::client::{AUTOMATIC, Client, INVOKED};

pub const KEYS_IN_A_ROUND: usize = 250;
const TEXTS: [&str; 3] =
    [include_str!("client.rs"), include_str!("setup.rs"), include_str!("../../examples/client.py")];

/// Each key is an edit and a request. It returns once every request has its reply.
pub fn round(client: &mut Client, root: &Path, random: &mut fastrand::Rng) {
    let (path, text) = (format!("open{}.rs", random.u8(..20)), random.choice(TEXTS).unwrap());
    let (before, after) = text.split_at(text.floor_char_boundary(random.usize(..text.len())));
    client.open(&path, &format!("{before}▮{after}"));
    let mut owed = Vec::new();
    for key in text.chars().cycle().skip(random.usize(..text.len())).take(KEYS_IN_A_ROUND) {
        client.type_text(&key.to_string());
        let method = ["textDocument/inlineCompletion", "textDocument/completion", "repolc/explain"][random.usize(..3)];
        let id = client.send_request(method, client.here(if random.u8(..20) == 0 { INVOKED } else { AUTOMATIC }));
        owed.push(id);
        let file = root.join(format!("churn{}/{}.rs", random.u8(..5), random.u8(..40)));
        match random.u8(..100) {
            0..30 => client.notify("$/cancelRequest", json!({"id": id - random.u64(..2)})),
            30..35 if key.is_ascii_graphic() => client.backspace(),
            35..38 => client.hint(),
            38..42 => {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, format!("{after}\nconst NAME_{id}: u8 = 0;\n")).unwrap();
            }
            42..44 => drop(fs::remove_file(file)),
            44 => drop(client.reply(id)),
            _ => {}
        }
    }
    for id in owed {
        let reply = client.reply(id);
        // Cancelled, or superseded.
        assert!(
            reply.get("result").is_some() || [json!(-32800), json!(-32801)].contains(&reply["error"]["code"]),
            "{reply}"
        );
    }
    client.close(&path);
    client.status();
    assert_eq!(client.reply_count, client.next_id);
    assert!(client.heard.iter().all(|message| message["method"] != "window/showMessage"));
    client.forget();
}
