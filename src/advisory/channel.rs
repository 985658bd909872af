//! The socket on which the owner of a store answers other commands.
//!
//! A request is a line with its name and a line with its arguments in JSON; the reply is a line of
//! JSON. The socket lies in a folder that only the store's user can enter.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::engine::{Engine, SAVE_EVERY};
use super::{Error, Result, requests};
use crate::store::{self, During, Folder};

const SOCKET: &str = "socket";

/// The system's limit is 104 or 108 bytes.
const MAX_SOCKET_PATH_BYTES: usize = 100;

/// Calls `use_path` with a path to the socket that is short enough, however deep the store lies.
fn with_socket_path<T>(channel: &Path, use_path: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let path = channel.join(SOCKET);
    if path.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
        use_path(path)
    } else if cfg!(target_os = "linux") {
        let open = File::open(channel)?;
        use_path(format!("/proc/self/fd/{}/{SOCKET}", open.as_raw_fd()).into())
    } else {
        let shortcut = tempfile::tempdir()?;
        std::os::unix::fs::symlink(channel.canonicalize()?, shortcut.path().join("c"))?;
        use_path(shortcut.path().join("c").join(SOCKET))
    }
}

/// A connection to the owner.
pub struct Client(BufReader<UnixStream>);

impl Client {
    /// Connects, if somebody answers.
    pub fn connect(folder: &Folder) -> Result<Option<Self>> {
        match with_socket_path(&folder.channel(), UnixStream::connect) {
            Ok(stream) => Ok(Some(Self(BufReader::new(stream)))),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(store::Error::io("reach another user's `cbr watch` through", &folder.channel(), error).into())
            }
            Err(_) => Ok(None),
        }
    }

    /// The owner's answer, or `None` if it has gone.
    pub fn call<T: DeserializeOwned>(&mut self, name: &str, arguments: &impl Serialize) -> Option<Result<T>> {
        let mut out = BufWriter::with_capacity(1 << 16, self.0.get_ref());
        writeln!(out, "{name}").ok()?;
        serde_json::to_writer(&mut out, arguments).ok()?;
        writeln!(out).and_then(|()| out.flush()).ok()?;
        drop(out);
        let reply = read_line(&mut self.0)?;
        Some(serde_json::from_str(&reply).unwrap_or_else(|error| Err(Error::Mismatch(error.to_string()))))
    }
}

/// A whole line; `None` once the other side has gone.
fn read_line(from: &mut impl BufRead) -> Option<String> {
    let mut line = String::new();
    from.read_line(&mut line).ok()?;
    (line.pop() == Some('\n')).then_some(line)
}

/// The engine, until its owner closes it.
type Shared = Arc<Mutex<Option<Engine>>>;

/// An engine that also answers the channel and saves in the background.
pub struct Server {
    engine: Shared,
    /// Others are waiting, so the owner's loop should not take the engine again at once.
    is_wanted: Arc<AtomicBool>,
    channel: PathBuf,
}

impl Server {
    /// Starts answering. The engine holds the folder's lock, so any socket there is a dead one.
    pub fn start(engine: Engine, folder: &Folder) -> Result<Self> {
        let channel = folder.channel();
        store::create_private(&channel)?;
        fs::set_permissions(&channel, Permissions::from_mode(0o700)).during("protect", &channel)?;
        let _ = fs::remove_file(channel.join(SOCKET));
        let listener = with_socket_path(&channel, UnixListener::bind).during("open a socket in", &channel)?;
        let server = Self { engine: Arc::new(Mutex::new(Some(engine))), is_wanted: Arc::default(), channel };

        let (engine, is_wanted) = (Arc::clone(&server.engine), Arc::clone(&server.is_wanted));
        thread::spawn(move || {
            for stream in listener.incoming() {
                if with_engine(&engine, &is_wanted, |_| ()).is_none() {
                    break;
                }
                let (engine, is_wanted) = (Arc::clone(&engine), Arc::clone(&is_wanted));
                match stream {
                    Ok(stream) => drop(thread::spawn(move || converse(&stream, &engine, &is_wanted))),
                    // Out of descriptors, most likely; the caller stays in the queue meanwhile.
                    Err(_) => thread::sleep(SAVE_EVERY / 10),
                }
            }
        });
        let (engine, is_wanted) = (Arc::clone(&server.engine), Arc::clone(&server.is_wanted));
        // A save that fails here is still due at the loop's next turn, which reports it.
        thread::spawn(move || {
            while with_engine(&engine, &is_wanted, Engine::save_if_due).is_some() {
                thread::sleep(SAVE_EVERY / 2);
            }
        });
        Ok(server)
    }

    /// Runs one of the owner's own requests.
    pub fn run<T>(&self, request: impl FnOnce(&mut Engine) -> T) -> T {
        // A mutex is not fair, and a replay would otherwise keep everybody else waiting.
        while self.is_wanted.load(Ordering::Relaxed) {
            thread::sleep(std::time::Duration::from_micros(50));
        }
        let mut engine = self.engine.lock().expect("a request panicked, so the engine's state is unknown");
        request(engine.as_mut().expect("only dropping the server closes the engine"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let engine = self.engine.lock().unwrap_or_else(std::sync::PoisonError::into_inner).take();
        // Wakes the listener so that it ends. The socket goes while the engine still holds the lock.
        let _ = with_socket_path(&self.channel, UnixStream::connect);
        let _ = fs::remove_file(self.channel.join(SOCKET));
        drop(engine);
    }
}

fn with_engine<T>(engine: &Shared, is_wanted: &AtomicBool, request: impl FnOnce(&mut Engine) -> T) -> Option<T> {
    is_wanted.store(true, Ordering::Relaxed);
    let engine = engine.lock();
    is_wanted.store(false, Ordering::Relaxed);
    engine.ok()?.as_mut().map(request)
}

fn converse(mut stream: &UnixStream, engine: &Shared, is_wanted: &AtomicBool) -> Option<()> {
    let mut lines = BufReader::with_capacity(1 << 16, stream);
    loop {
        let (name, arguments) = (read_line(&mut lines)?, read_line(&mut lines)?);
        let reply = with_engine(engine, is_wanted, |engine| requests::answer(engine, &name, arguments))?;
        let mut reply =
            reply.or_else(|error| serde_json::to_vec(&Result::<()>::Err(Error::Mismatch(error.to_string())))).ok()?;
        reply.push(b'\n');
        stream.write_all(&reply).ok()?;
    }
}
