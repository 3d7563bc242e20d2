//! Proxies, and the model hub.

use std::fs;

use serde_json::json;

use super::{found, import};
use crate::mock::answering;
use crate::support::Scratch;

/// Has the embedder, the extractor, an index, the hub and S3 each make a request to `url`, with `variables` set.
fn use_every_client(url: &str, variables: &[(&str, &str)], mut check: impl FnMut(&str)) {
    let host = Scratch::new();
    import(&host, &["--no-wait"], [json!({ "text": "I live in Ghent" })]);
    for (client, settings, arguments) in [
        ("embedder", "ANNALS_EMBEDDING_URL ANNALS_EMBEDDING_MODEL=remote:a", &["search", "home"][..]),
        (
            "extractor",
            "ANNALS_CONSOLIDATION_URL ANNALS_CONSOLIDATION_EXTRACTOR=openai ANNALS_CONSOLIDATION_MODEL=a",
            &["consolidate"],
        ),
        ("hub", "HF_ENDPOINT HF_HUB_OFFLINE=0 ANNALS_EMBEDDING_MODEL=no/model", &["search", "home"]),
        ("S3", "AWS_ENDPOINT_URL AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b", &["snapshot", "s3://bucket/a"]),
        ("index", "ANNALS_CHROMA_URL ANNALS_OFFLINE=1", &["migrate", "--vectors", "chroma"]),
    ] {
        let mut command = host.command(arguments);
        command.env_clear().env("ANNALS_STORE", host.store()).env("HF_HOME", host.path("hub"));
        command.envs(settings.split(' ').map(|setting| setting.split_once('=').unwrap_or((setting, url))));
        command.envs(variables.iter().copied()).output().unwrap();
        check(client);
    }
}

#[test]
fn loopback_never_goes_to_a_proxy() {
    let ((server, served), (proxy, proxied)) = (answering(404), answering(403));
    let names = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
    for url in [server.clone(), server.replace("127.0.0.1", "localhost")] {
        use_every_client(&url, &names.map(|name| (name, proxy.as_str())), |client| {
            assert!(served.try_iter().count() > 0 && proxied.try_iter().count() == 0, "{client}");
        });
    }
}

#[test]
fn any_other_host_goes_to_the_proxy_of_its_scheme() {
    let ((right, asked), (wrong, misled)) = (answering(403), answering(403));
    let variables = [("http_proxy", &*right), ("HTTP_PROXY", &wrong), ("HTTPS_PROXY", &wrong), ("ALL_PROXY", &wrong)];
    use_every_client("http://server.invalid", &variables, |client| {
        let asked: Vec<_> = asked.try_iter().collect();
        assert!(asked.first().is_some_and(|head| head[0].contains("server.invalid")), "{client}");
        assert_eq!(misled.try_iter().count(), 0, "{client}");
    });
}

#[test]
fn the_binary_uses_the_hub_token_that_a_login_saved() {
    let (host, (hub, heads)) = (Scratch::new(), answering(404));
    host.file("home/.cache/huggingface/token", "hf_saved\n");
    let elsewhere = host.file("elsewhere/token", "hf_elsewhere");
    for (variable, token) in [
        (None, Some("hf_saved")),
        (Some(("HF_TOKEN", "hf_given")), Some("hf_given")),
        (Some(("HF_TOKEN_PATH", &elsewhere)), Some("hf_elsewhere")),
        (Some(("HF_HOME", elsewhere.trim_end_matches("token"))), Some("hf_elsewhere")),
        (Some(("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")), None),
    ] {
        let mut command = host.command(&["reembed", "no/model"]);
        command.env_clear().env("ANNALS_STORE", host.store()).env("HOME", host.path("home")).env("HF_ENDPOINT", &hub);
        command.envs(variable).output().unwrap();
        let head = heads.try_iter().last().unwrap();
        assert_eq!(head.iter().find_map(|line| line.strip_prefix("authorization: bearer ")), token, "{variable:?}");
    }
}

#[test]
fn a_store_whose_model_is_refused_says_how_to_go_on() {
    let host = Scratch::new();
    import(&host, &[], [json!({ "key": "cat", "text": "Our kitten sleeps on the radiator." })]);
    let sizes = ["hidden_size", "max_position_embeddings", "num_attention_heads", "num_hidden_layers"];
    let mut config = json!({ "model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 0.1 });
    for size in sizes.into_iter().chain(["intermediate_size", "type_vocab_size", "vocab_size"]) {
        config[size] = 16.into();
    }
    host.file("model/config.json", config.to_string());
    host.file("model/config_sentence_transformers.json", r#"{"similarity_fn_name": "dot"}"#);
    let descriptor = fs::read_to_string(host.path("store/store.json")).unwrap();
    let default = "sentence-transformers/all-MiniLM-L6-v2";
    host.file("store/store.json", descriptor.replace(default, host.path("model").to_str().unwrap()));

    let results = host.json(&["search", "kitten"]);
    let notice = results["notices"][0].as_str().unwrap();
    assert!(notice.contains("similarity") && notice.contains(&format!("annals reembed {default}")), "{notice}");
    assert_eq!(results["hits"][0]["key"], "cat");
    host.text(&["reembed", default]);
    assert_eq!(found(&host, &["a young cat", "--mode", "vector"]), ["cat"]);
}
