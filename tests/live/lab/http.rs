//! A tiny HTTP server on loopback, for the few endpoints that no real server can play here.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Request {
    pub method: String,
    /// The path with its query.
    pub target: String,
    /// The header lines, as they were sent.
    pub headers: Vec<String>,
    pub body: Vec<u8>,
}

/// A status and a body.
pub type Answer = (u16, String);

/// It listens until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn plain(handler: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::with_headers(move |request| (handler(request), String::new()))
    }

    /// Like [`Self::plain`], for a handler that also gives header lines, each ending in `\r\n`.
    pub fn with_headers(handler: impl Fn(&Request) -> (Answer, String) + Send + Sync + 'static) -> Self {
        Self::accepting(move |stream| exchange(stream, &handler))
    }

    pub fn tls(certificate: &Path, key: &Path, handler: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let chain = CertificateDer::pem_file_iter(certificate).unwrap().map(Result::unwrap).collect();
        let key = PrivateKeyDer::from_pem_file(key).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());
        let handler = move |request: &Request| (handler(request), String::new());
        Self::accepting(move |stream| {
            exchange(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream), &handler)
        })
    }

    fn accepting(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), stopped: Arc::default() };
        let (stopped, serve) = (Arc::clone(&server.stopped), Arc::new(serve));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let serve = Arc::clone(&serve);
                std::thread::spawn(move || serve(stream));
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn exchange(stream: impl Read + Write, handler: &impl Fn(&Request) -> (Answer, String)) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first().into_iter().flat_map(|line| line.split(' ')).map(str::to_owned);
    let Some((method, target)) = words.next().zip(words.next()) else { return Ok(()) };
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body)?;
    let ((status, body), more) = handler(&Request { method, target, headers: head[1..].to_vec(), body });
    let kind = if body.starts_with(['{', '[']) { "application/json" } else { "text/plain" };
    let headers = format!("{more}Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.get_mut().write_all(format!("HTTP/1.1 {status} Lab\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    stream.get_mut().flush()
}

/// A client that goes straight to the lab's servers.
pub fn client() -> reqwest::blocking::ClientBuilder {
    reqwest::blocking::Client::builder().no_proxy()
}
