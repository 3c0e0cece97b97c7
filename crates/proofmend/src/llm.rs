//! The flags that name a language model, and the account of what it was asked.

use anyhow::Result;
use clap::{Args, ValueEnum};
use proofmend_llm::{Api, Client, Endpoint};

use crate::console::count;

const TOKENS: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Protocol {
    Openai,
    Anthropic,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Language model")]
pub struct Flags {
    /// Send what is left open, with its file, to the model at this address, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL", requires = "llm_model")]
    llm: Option<String>,
    /// The model's name there
    #[arg(long, value_name = "NAME", requires = "llm")]
    llm_model: Option<String>,
    /// The protocol [default: anthropic for Anthropic's host, else openai]
    #[arg(long, value_name = "API", requires = "llm")]
    llm_api: Option<Protocol>,
    /// The most tokens of the run, sent and received [default: 1000000]
    #[arg(long, value_name = "N", requires = "llm")]
    llm_tokens: Option<u64>,
    /// The most money for the run
    #[arg(long, value_name = "SUM", requires = "llm_price", value_parser = money)]
    llm_cost: Option<f64>,
    /// The price of a million tokens sent, and of a million received
    #[arg(long, value_names = ["SENT", "RECEIVED"], num_args = 2, action = clap::ArgAction::Set, requires = "llm", value_parser = money)]
    llm_price: Option<Vec<f64>>,
    /// The most requests a minute
    #[arg(long, value_name = "N", requires = "llm", value_parser = clap::value_parser!(u32).range(1..))]
    llm_rate: Option<u32>,
}

fn money(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|sum: &f64| sum.is_finite() && *sum > 0.0).ok_or("expected a number above 0")
}

impl Flags {
    /// The client, if a model is named.
    pub fn client(&self) -> Result<Option<Client>> {
        let endpoint = self.llm.clone().zip(self.llm_model.clone()).map(|(url, model)| Endpoint {
            url,
            model,
            api: self.llm_api.map(|api| if let Protocol::Anthropic = api { Api::Anthropic } else { Api::OpenAi }),
            tokens: self.llm_tokens.unwrap_or(TOKENS),
            cost: self
                .llm_price
                .as_ref()
                .map(|prices| (self.llm_cost.unwrap_or(f64::INFINITY), [prices[0], prices[1]])),
            rate: self.llm_rate,
        });
        endpoint.map(|endpoint| Client::new(endpoint, |name| std::env::var(name).ok())).transpose()
    }
}

/// What a run has used.
pub fn account(client: &Client) -> String {
    let (usage, cost) = (client.usage(), client.cost().map(|cost| format!(", which cost {cost:.4}")));
    let [sent, received] = usage.tokens;
    format!(
        "{client:?}: {}, {sent} tokens sent and {received} received{}",
        count(usage.requests as usize, "request"),
        cost.unwrap_or_default()
    )
}
