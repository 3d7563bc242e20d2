//! The server's side of HTTP, for mocks that play faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use serde_json::Value;

/// A request's head, in small letters, and its JSON if it has any.
pub fn read_request(stream: &TcpStream) -> (Vec<String>, Value) {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map(|line| line.unwrap().to_lowercase());
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body).unwrap();
    (head, serde_json::from_slice(&body).unwrap_or_default())
}

pub fn respond(stream: &mut TcpStream, status: u16, body: &str) {
    respond_with(stream, status, "", body);
}

/// Each of `headers` ends in a line break.
pub fn respond_with(stream: &mut TcpStream, status: u16, headers: &str, body: &str) {
    let head = format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-length: {}\r\n", body.len());
    write!(stream, "{head}{headers}\r\n{body}").unwrap();
}

/// Starts a server that gives `status` to everything. Gives its URL, and the head of each request.
pub fn answering(status: u16) -> (String, mpsc::Receiver<Vec<String>>) {
    let (listener, (report, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            report.send(read_request(&stream).0).ok();
            respond(&mut stream, status, "");
        }
    });
    (url, heads)
}
