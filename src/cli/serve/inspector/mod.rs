//! The inspector's files, as they are beside this one. They hold no memories, so they need no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$((concat!("/inspector/", $name), include_str!($name))),*] };
}

pub fn routes() -> Router {
    let page = Router::new()
        .route("/", get(([(header::CONTENT_TYPE, "text/html; charset=utf-8")], include_str!("index.html"))));
    let files = files![
        "api.js",
        "conversation.js",
        "corrections.js",
        "dialog.js",
        "digests.js",
        "dom.js",
        "fact.js",
        "facts.js",
        "filters.js",
        "graph.js",
        "health.js",
        "history.js",
        "icon.svg",
        "main.js",
        "matching.js",
        "pager.js",
        "panel.js",
        "place.js",
        "reasons.js",
        "search.js",
        "session.js",
        "slider.js",
        "style.css",
        "tree.js",
        "words.js",
    ];
    files
        .into_iter()
        .fold(page, |router, (path, text)| router.route(path, get(([(header::CONTENT_TYPE, media_type(path))], text))))
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
