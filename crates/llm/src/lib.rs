//! Asks a language model that the user named. Nothing here knows a prover.

use std::fmt;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use proofmend_run::interrupt;
use serde_json::{Value, json};
use ureq::http::Uri;

/// How often a request is sent, if the server is busy or cannot be reached.
const TRIES: u32 = 5;
/// The wait before the first retry, which doubles, and the longest that a server may ask for.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The longest that one reply may take.
const PATIENCE: Duration = Duration::from_secs(600);
/// The most tokens of one reply, and the fewest that are worth asking for.
const REPLY_TOKENS: (u64, u64) = (4096, 64);
/// How often a wait looks for Ctrl-C.
const TICK: Duration = Duration::from_millis(50);

/// The protocol that a server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Chat completions, as OpenAI, llama.cpp and Ollama serve them.
    OpenAi,
    /// Anthropic's messages.
    Anthropic,
}

impl Api {
    /// The maker's own host, and the variable that usually holds a key for it.
    fn home(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenAi => ("api.openai.com", "OPENAI_API_KEY"),
            Self::Anthropic => ("api.anthropic.com", "ANTHROPIC_API_KEY"),
        }
    }
}

/// A model, and what a run may spend on it.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// The address up to and including the version, such as `http://localhost:8080/v1`.
    pub url: String,
    /// The model's name there.
    pub model: String,
    /// The protocol, unless the host tells.
    pub api: Option<Api>,
    /// The most tokens, sent and received.
    pub tokens: u64,
    /// The most money, and the price of a million tokens sent and received.
    pub cost: Option<(f64, [f64; 2])>,
    /// The most requests a minute.
    pub rate: Option<u32>,
}

/// What was used, and what requests under way may still use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Requests that got a reply.
    pub requests: u64,
    /// Tokens sent and received.
    pub tokens: [u64; 2],
}

/// A handle that threads share.
pub struct Client {
    endpoint: Endpoint,
    api: Api,
    host: String,
    key: Option<String>,
    agent: ureq::Agent,
    usage: Mutex<Usage>,
    next_turn: Mutex<Instant>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {}", self.endpoint.model, self.host)
    }
}

fn pause(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        ensure!(!interrupt::requested(), "interrupted");
        std::thread::sleep(left.min(TICK));
    }
    Ok(())
}

impl Client {
    /// `variable` reads the environment. A maker's key goes to that maker's host alone.
    pub fn new(endpoint: Endpoint, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let address = endpoint.url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let address = address.context("the model's address must be a URL that starts with http:// or https://")?;
        let (host, secure) = (address.host().unwrap_or_default().to_owned(), address.scheme_str() == Some("https"));
        let api = endpoint.api.unwrap_or(if host == Api::Anthropic.home().0 { Api::Anthropic } else { Api::OpenAi });
        let usual = || variable(api.home().1).filter(|_| secure && host == api.home().0);
        let key =
            variable("PROOFMEND_LLM_KEY").or_else(usual).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let is_local = host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        ensure!(key.is_none() || secure || is_local, "a key is sent only over https, or to this machine");
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).timeout_global(Some(PATIENCE));
        let agent = if is_local { config.proxy(None) } else { config }.build().into();
        Ok(Self { endpoint, api, host, key, agent, usage: Mutex::default(), next_turn: Mutex::new(Instant::now()) })
    }

    /// What the run has used so far.
    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap()
    }

    /// What that has cost, if the prices are known.
    pub fn cost(&self) -> Option<f64> {
        let (prices, tokens) = (self.endpoint.cost?.1, self.usage().tokens);
        Some((tokens[0] as f64 * prices[0] + tokens[1] as f64 * prices[1]) / 1e6)
    }

    /// Sets aside the tokens of a request, and those of the longest reply that the budget allows.
    fn reserve(&self, sent: u64) -> Result<u64> {
        let tokens = &mut self.usage.lock().unwrap().tokens;
        let by_count = self.endpoint.tokens.saturating_sub(tokens[0] + tokens[1] + sent);
        let by_cost = self.endpoint.cost.map_or(u64::MAX, |(most, [input, output])| {
            ((most * 1e6 - (tokens[0] + sent) as f64 * input - tokens[1] as f64 * output) / output) as u64
        });
        let reply = REPLY_TOKENS.0.min(by_count).min(by_cost);
        ensure!(
            reply >= REPLY_TOKENS.1,
            "the model's budget of {} is spent",
            if by_cost < by_count { "money" } else { "tokens" }
        );
        *tokens = [tokens[0] + sent, tokens[1] + reply];
        Ok(reply)
    }

    /// One exchange: the status, how long the server asks to be left alone, and the body.
    fn post(&self, body: &Value) -> Result<(u16, Option<Duration>, String)> {
        let path = if self.api == Api::Anthropic { "messages" } else { "chat/completions" };
        let mut request = self
            .agent
            .post(format!("{}/{path}", self.endpoint.url.trim_end_matches('/')))
            .content_type("application/json");
        if self.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (&self.key, self.api) {
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
            (Some(key), Api::OpenAi) => request.header("authorization", format!("Bearer {key}")),
            (None, _) => request,
        };
        let (body, (sender, receiver)) = (body.to_string(), mpsc::channel());
        // The request blocks, and Ctrl-C must not wait for it.
        std::thread::spawn(move || {
            sender.send(request.send(body).and_then(|mut reply| {
                let wait = reply
                    .headers()
                    .get("retry-after")
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds.to_str().ok()?.parse().ok()?).ok());
                Ok((reply.status().as_u16(), wait, reply.body_mut().read_to_string()?))
            }))
        });
        loop {
            match receiver.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) => ensure!(!interrupt::requested(), "interrupted"),
                result => return Ok(result??),
            }
        }
    }

    fn exchange(&self, body: &Value) -> Result<Value> {
        for tried in 1.. {
            let gap = self.endpoint.rate.map_or(Duration::ZERO, |rate| Duration::from_secs(60) / rate.max(1));
            let mut next = self.next_turn.lock().unwrap();
            let turn = (*next).max(Instant::now());
            *next = turn + gap;
            drop(next);
            pause(turn.saturating_duration_since(Instant::now()))?;
            let (error, wait) = match self.post(body) {
                Ok((200, _, text)) => return serde_json::from_str(&text).context("its reply is not JSON"),
                Ok((status, wait, text)) => {
                    let said = serde_json::from_str::<Value>(&text)
                        .ok()
                        .and_then(|reply| Some(reply["error"]["message"].as_str()?.to_owned()));
                    let error = anyhow!(
                        "it answered {status}: {}",
                        self.without_key(&said.unwrap_or(text)).chars().take(300).collect::<String>()
                    );
                    if !matches!(status, 408 | 409 | 429 | 500..) {
                        return Err(error);
                    }
                    (error, wait)
                }
                Err(error) => (error, None),
            };
            if tried == TRIES || interrupt::requested() {
                return Err(error);
            }
            pause(wait.unwrap_or(FIRST_WAIT * (1 << (tried - 1))).min(LONGEST_WAIT))?;
        }
        bail!("the tries never run out")
    }

    /// Servers repeat a key that they refuse.
    fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, "[key]"))
    }

    /// The model's reply to a question, after the instructions in `system`.
    pub fn ask(&self, system: &str, question: &str) -> Result<String> {
        // Code takes about three bytes a token.
        let sent = (system.len() + question.len()).div_ceil(3) as u64;
        let (most, model, user) =
            (self.reserve(sent)?, &self.endpoint.model, json!({"role": "user", "content": question}));
        let limit = if self.host == Api::OpenAi.home().0 { "max_completion_tokens" } else { "max_tokens" };
        let reply = self.exchange(&match self.api {
            Api::OpenAi => {
                json!({"model": model, limit: most, "messages": [{"role": "system", "content": system}, user]})
            }
            Api::Anthropic => json!({"model": model, limit: most, "system": system, "messages": [user]}),
        });
        let read = |reply: &Value| match self.api {
            Api::OpenAi => (
                reply["choices"][0]["message"]["content"].as_str().map(str::to_owned),
                ["prompt_tokens", "completion_tokens"],
            ),
            Api::Anthropic => (
                reply["content"]
                    .as_array()
                    .map(|blocks| blocks.iter().filter_map(|block| block["text"].as_str()).collect()),
                ["input_tokens", "output_tokens"],
            ),
        };
        let mut usage = self.usage.lock().unwrap();
        usage.tokens = [usage.tokens[0] - sent, usage.tokens[1] - most];
        let text = reply.and_then(|reply| {
            let (text, names) = read(&reply);
            let guesses = [sent, text.as_ref().map_or(0, |text| text.len().div_ceil(3) as u64)];
            usage.tokens = [0, 1].map(|side| {
                usage.tokens[side] + reply["usage"][names[side]].as_u64().unwrap_or(guesses[side]).min(1 << 40)
            });
            usage.requests += 1;
            text.context("its reply holds no text")
        });
        text.map(|text| self.without_key(&text)).map_err(|error| {
            anyhow!("cannot use the model at {}: {}", self.host, self.without_key(&format!("{error:#}")))
        })
    }
}

/// The text in a reply's last fenced block, or else all of it.
pub fn code(reply: &str) -> &str {
    let block = reply.split("```").skip(1).step_by(2).last();
    block
        .map_or(reply, |block| {
            block
                .split_once('\n')
                .filter(|parts| parts.0.trim().chars().all(|c| c.is_alphanumeric() || c == '-'))
                .map_or(block, |parts| parts.1)
        })
        .trim()
}
