//! The client of language models, on a loopback server.

mod common;

use common::server::{Server, completion};
use proofmend_llm::{Api, Client, Endpoint};
use serde_json::json;

fn endpoint(url: &str) -> Endpoint {
    Endpoint { url: format!("{url}/v1"), model: "small".into(), api: None, tokens: 100_000, cost: None, rate: None }
}

fn keyed(endpoint: Endpoint) -> Client {
    Client::new(endpoint, |name| (name == "PROOFMEND_LLM_KEY").then(|| "s3cret".into())).unwrap()
}

#[test]
fn both_protocols_are_spoken() {
    let server = Server::start(|request, _| match request.head.starts_with("post /v1/messages ") {
        true => (
            "200 OK",
            json!({"content": [{"type": "text", "text": "b"}], "usage": {"input_tokens": 7, "output_tokens": 2}})
                .to_string()
                .into(),
        ),
        false => completion("a"),
    });
    let clients = [None, Some(Api::Anthropic)].map(|api| keyed(Endpoint { api, ..endpoint(&server.url) }));
    assert_eq!(
        clients.each_ref().map(|client| (client.ask("rules", "why?").unwrap(), client.usage().tokens)),
        [("a".into(), [100, 10]), ("b".into(), [7, 2])]
    );
    let [openai, anthropic] = &server.requests()[..] else { panic!() };
    let user = json!({"role": "user", "content": "why?"});
    assert!(
        openai.head.starts_with("post /v1/chat/completions ") && openai.head.contains("authorization: bearer s3cret")
    );
    assert_eq!(
        openai.body,
        json!({"model": "small", "max_tokens": 4096, "messages": [{"role": "system", "content": "rules"}, user]})
    );
    assert!(anthropic.head.contains("x-api-key: s3cret") && anthropic.head.contains("anthropic-version: 2023-06-01"));
    assert_eq!(anthropic.body, json!({"model": "small", "max_tokens": 4096, "system": "rules", "messages": [user]}));
}

#[test]
fn a_busy_server_is_asked_again_and_a_refusing_one_is_not() {
    let busy =
        Server::start(
            |_, count| if count < 2 { ("429 Busy\r\nretry-after: 0", Vec::new()) } else { completion("at last") },
        );
    assert_eq!(keyed(Endpoint { rate: Some(6000), ..endpoint(&busy.url) }).ask("", "").unwrap(), "at last");
    let replies = [
        ("503 Down\r\nretry-after: 0", "", 5),
        ("401 No", r#"{"error": {"message": "bad key s3cret"}}"#, 1),
        ("200 OK", "<html>", 1),
        ("307 Go\r\nlocation: /other", "", 1),
    ];
    for (status, body, requests) in replies {
        let server = Server::start(move |_, _| (status, body.into()));
        let client = keyed(endpoint(&server.url));
        let error = format!("{:#} {client:?}", client.ask("", "").unwrap_err());
        assert!(error.contains("cannot use the model") && !error.contains("s3cret"), "{error}");
        assert_eq!((server.requests().len(), client.usage().tokens), (requests, [0, 0]), "{status}");
    }
}

#[test]
fn budgets_are_not_overrun() {
    for (tokens, cost, what) in [(400, None, "tokens"), (100_000, Some((0.0004, [1.0, 1.0])), "money")] {
        let server = Server::start(|_, _| completion(""));
        let client = keyed(Endpoint { tokens, cost, ..endpoint(&server.url) });
        let error = std::iter::repeat_with(|| client.ask("", &"x".repeat(300))).find_map(Result::err).unwrap();
        assert_eq!((error.to_string(), client.usage().requests), (format!("the model's budget of {what} is spent"), 3));
        assert!(server.requests().iter().all(|request| request.body["max_tokens"].as_u64() <= Some(300)));
    }
}

#[test]
fn a_makers_key_goes_to_no_other_host() {
    let server = Server::start(|_, _| completion(""));
    let client =
        Client::new(endpoint(&server.url), |name| name.ends_with("_API_KEY").then(|| "s3cret".into())).unwrap();
    client.ask("", "").unwrap();
    assert!(!server.requests()[0].head.contains("s3cret"));
    // Making a client sends nothing.
    assert!(Client::new(endpoint("http://model.invalid"), |_| Some("s3cret".into())).is_err());
    assert!(Client::new(endpoint("localhost"), |_| None).is_err());
}
