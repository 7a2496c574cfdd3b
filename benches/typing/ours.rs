//! repolc, asked on every key through LSP, in real time.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::{AUTOMATIC, Client, first_item};
use crate::record::Record;
use crate::typist::{Buffer, Plugin};

pub fn start(program: &Path, root: &Path, mode: &str) -> Client {
    let mut client = Client::spawn(Command::new(program), root);
    client.initialize(json!({"initializationOptions": {"context.mode": mode}}));
    client.wait_until_ready();
    client
}

pub struct Repolc<'a> {
    client: Client,
    hints: bool,
    record: &'a mut Record,
    started: Instant,
    /// The newest request, its event, and when it was sent.
    asked: Option<(u64, usize, Instant)>,
    /// When the last edit or wait ended. The next wait counts from there.
    mark: Instant,
    opened: Vec<String>,
    shown: String,
}

impl<'a> Repolc<'a> {
    pub fn new(client: Client, hints: bool, record: &'a mut Record) -> Self {
        let (started, (asked, opened, shown)) = (Instant::now(), Default::default());
        Self { client, hints, record, started, asked, mark: started, opened, shown }
    }

    pub fn finish(mut self) {
        let work = &self.client.status()["work"];
        self.record.positions_read += work["read"].as_u64().unwrap_or_default();
        self.record.tokens_written += work["written"].as_u64().unwrap_or_default();
        self.record.charge(self.client.process());
    }

    fn listen(&mut self, deadline: Instant) {
        if let Some((id, event, sent)) = self.asked
            && let Some(reply) = self.client.reply_by(id, deadline)
        {
            self.record.answer(event, self.started.elapsed());
            self.record.requests.push(sent.elapsed());
            (self.shown, self.asked) = (first_item(&reply["result"]), None);
            self.record.grade(event, &self.shown);
        }
    }
}

impl Plugin for Repolc<'_> {
    fn arrive(&mut self, Buffer { path, before, after }: &Buffer) {
        if !self.opened.contains(path) {
            self.client.open(path, &format!("{before}{after}"));
            self.opened.push(path.clone());
        }
        self.client.move_to(path, before);
        if self.hints {
            self.client.hint();
        }
        self.mark = Instant::now();
    }

    fn edit(&mut self, text: Option<&str>) {
        self.mark = Instant::now();
        let event = self.record.happen(self.started.elapsed());
        match text {
            Some(text) => self.client.type_text(text),
            None => self.client.backspace(),
        }
        let id = self.client.send_request("textDocument/inlineCompletion", self.client.here(AUTOMATIC));
        (self.asked, self.shown) = (Some((id, event, self.mark)), String::new());
    }

    fn wait(&mut self, time: Duration) {
        self.mark += time;
        self.listen(self.mark);
        std::thread::sleep(self.mark.saturating_duration_since(Instant::now()));
    }

    fn drain(&mut self) {
        self.listen(Instant::now() + Duration::from_secs(60));
        self.mark = Instant::now();
    }

    fn shown(&self) -> &str {
        &self.shown
    }

    fn record(&mut self) -> &mut Record {
        self.record
    }
}
