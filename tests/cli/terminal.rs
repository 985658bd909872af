//! A command in a pseudo-terminal, and the screen that it draws.

#![allow(dead_code, reason = "shared by test and benchmark binaries, each of which uses a part")]

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize};
use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_mins(2);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    /// The line discipline before the command started.
    first_mode: String,
    /// Ratatui ends each frame by hiding the cursor.
    is_between_frames: bool,
    /// When the newest output on the screen arrived.
    pub drawn: Instant,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Terminal {
    /// Starts `command` with only the environment that it sets itself.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| builder.env(name, value));
        builder.cwd(command.get_current_dir().unwrap());

        let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
        let (master, (sender, output)) = (pair.master, mpsc::channel());
        let (mut reader, keyboard) = (master.try_clone_reader().unwrap(), master.take_writer().unwrap());
        let first_mode = mode_of(&*master);
        let child = pair.slave.spawn_command(builder).unwrap();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send((Instant::now(), bytes[..count].to_vec()));
            }
        });
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        Self { child, master, keyboard, output, parser, first_mode, is_between_frames: false, drawn: Instant::now() }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_raw(self.pid() as i32).unwrap(), signal).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    /// Takes the next output, unless there is none before `deadline`.
    pub fn read(&mut self, deadline: Instant) -> bool {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
        let Ok((time, bytes)) = self.output.recv_timeout(left) else { return false };
        self.parser.process(&bytes);
        (self.drawn, self.is_between_frames) = (time, bytes.ends_with(b"\x1b[?25l"));
        true
    }

    /// Reads on to the end of the frame that is being drawn.
    pub fn finish_frame(&mut self) {
        while !self.is_between_frames && self.read(Instant::now() + PATIENCE) {}
    }

    /// Waits until the text on the screen passes `check`, and gives it.
    #[track_caller]
    pub fn until(&mut self, check: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let text = self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n");
            if check(&text) {
                return text;
            }
            assert!(self.read(deadline), "the screen never showed what was expected:\n{text}");
        }
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.until(|screen| screen.contains(text));
        self
    }

    /// Waits for the end, and checks that the terminal is as it was found.
    #[track_caller]
    pub fn ends_restored(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        assert!(Instant::now() < deadline, "it did not end:\n{}", self.screen().contents());
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(!self.is_raw());
        self.child.wait().unwrap()
    }

    pub fn is_raw(&self) -> bool {
        mode_of(&*self.master) != self.first_mode
    }
}

fn mode_of(master: &dyn MasterPty) -> String {
    let mode = master.get_termios().unwrap();
    format!("{:?}", (mode.input_flags, mode.output_flags, mode.local_flags))
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
