//! What llama.vim asks: llama-server, or repolc's `plain` mode at llama-server's pace.

use std::collections::VecDeque;
use std::io::Write as _;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use repolc::model::install::Installation;
use repolc::model::{pack, start_device};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::ring::Chunk;
use crate::client::{Client, INVOKED};
use crate::record::Record;
use crate::typist::Buffer;

pub struct Infill {
    pub prefix: String,
    pub prompt: String,
    pub suffix: String,
    pub indent: usize,
    pub is_prefetch: bool,
    /// The whole text that the three parts were cut from.
    pub buffer: Buffer,
}

/// Each request returns how long it took.
pub trait Server {
    fn arrive(&mut self);
    fn infill(&mut self, infill: &Infill, ring: &VecDeque<Chunk>) -> (String, Duration);
    fn warm(&mut self, ring: &VecDeque<Chunk>) -> Duration;
}

/// How long the requests at one place took, in order.
#[derive(Default)]
pub struct Times {
    infills: VecDeque<Duration>,
    warmings: VecDeque<Duration>,
}

pub struct LlamaServer {
    child: Child,
    folder: TempDir,
    times: Vec<Times>,
    positions_read: u64,
    tokens_written: u64,
}

impl LlamaServer {
    /// With the flags of its `--fim-…-default` presets, and our model and threads.
    pub fn start(program: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(program);
        command.arg("--model").arg(Installation::locate().unwrap().model.path().join(pack::GENERATOR_FILE));
        command.args(["--threads", &start_device().unwrap().threads.to_string()]);
        command.args("-b 1024 -ub 1024 --ctx-size 0 --cache-reuse 256 --seed 0 --offline --log-disable".split(' '));
        let child = command.arg("--host").arg(folder.path().join("peer.sock")).spawn().unwrap();
        let mut server = Self { child, folder, times: Vec::new(), positions_read: 0, tokens_written: 0 };
        while !server.curl("health").output().unwrap().status.success() {
            assert!(server.child.try_wait().unwrap().is_none(), "llama-server has stopped");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    pub fn finish(mut self, record: &mut Record) -> Vec<Times> {
        record.positions_read += self.positions_read;
        record.tokens_written += self.tokens_written;
        record.charge(self.child.id());
        std::mem::take(&mut self.times)
    }

    fn curl(&self, route: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--unix-socket"]).arg(self.folder.path().join("peer.sock"));
        curl.arg(format!("http://localhost/{route}"));
        curl
    }

    fn post(&mut self, mut request: Value, ring: &VecDeque<Chunk>) -> (String, Duration) {
        let fields = ["content", "timings/prompt_n", "timings/predicted_n"];
        let common = json!({"id_slot": 0, "input_extra": ring, "cache_prompt": true, "response_fields": fields});
        request.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        let (started, mut curl) = (Instant::now(), self.curl("infill"));
        let mut curl = curl.args(["--json", "@-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        curl.stdin.take().unwrap().write_all(request.to_string().as_bytes()).unwrap();
        let output = curl.wait_with_output().unwrap();
        let time = started.elapsed();
        let reply: Value = serde_json::from_slice(&output.stdout).expect("llama-server refused a request");
        self.positions_read += reply[fields[1]].as_u64().unwrap();
        self.tokens_written += reply[fields[2]].as_u64().unwrap();
        (reply["content"].as_str().unwrap().into(), time)
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Server for LlamaServer {
    fn arrive(&mut self) {
        self.times.push(Times::default());
    }

    fn infill(&mut self, infill: &Infill, ring: &VecDeque<Chunk>) -> (String, Duration) {
        let request = json!({
            "input_prefix": infill.prefix, "prompt": infill.prompt, "input_suffix": infill.suffix,
            "n_predict": 128, "n_indent": infill.indent,
            "samplers": ["top_k", "top_p", "infill"], "top_k": 40, "top_p": 0.9,
            "t_max_prompt_ms": 500, "t_max_predict_ms": if infill.is_prefetch { 1000 } else { 250 },
        });
        let (content, time) = self.post(request, ring);
        self.times.last_mut().unwrap().infills.push_back(time);
        (content, time)
    }

    fn warm(&mut self, ring: &VecDeque<Chunk>) -> Duration {
        let request = json!({
            "input_prefix": "", "prompt": "", "input_suffix": "",
            "n_predict": 0, "samplers": [], "temperature": 0, "t_max_prompt_ms": 1, "t_max_predict_ms": 1,
        });
        let (_, time) = self.post(request, ring);
        self.times.last_mut().unwrap().warmings.push_back(time);
        time
    }
}

/// The pack was not trained on llama-server's layout. This gives the best guess from the layout that it was trained
/// on, with freshly retrieved snippets, and takes as long as llama-server's request of the same number at that place.
pub struct Understudy {
    client: Client,
    places: std::vec::IntoIter<Times>,
    times: Times,
}

impl Understudy {
    pub fn new(client: Client, places: Vec<Times>) -> Self {
        Self { client, places: places.into_iter(), times: Times::default() }
    }
}

impl Server for Understudy {
    fn arrive(&mut self) {
        self.times = self.places.next().unwrap();
    }

    fn infill(&mut self, Infill { prompt, buffer, .. }: &Infill, _: &VecDeque<Chunk>) -> (String, Duration) {
        self.client.open(&buffer.path, &format!("{}▮{}", buffer.before, buffer.after));
        // On an empty line, llama.vim expects the indentation too.
        let indentation = if prompt.is_empty() { buffer.before.rsplit('\n').next().unwrap() } else { "" };
        let times = &mut self.times.infills;
        let time = if times.len() > 1 { times.pop_front().unwrap() } else { times[0] };
        (format!("{indentation}{}", self.client.suggest(INVOKED)), time)
    }

    fn warm(&mut self, _: &VecDeque<Chunk>) -> Duration {
        self.times.warmings.pop_front().unwrap_or_default()
    }
}
