//! The views and the keys, on fixed data. `INSTA_UPDATE=always cargo test dashboard` renews the frames.

mod behaviour;
mod fixture;
mod frames;

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use self::fixture::World;
use super::app::{App, Effect};
use super::{keys, views};

/// Types `keys`, where `\n` is Enter and `\x1b` is Esc, and gives their effects.
fn press(world: &World, app: &mut App, keys: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            '\x08' => KeyCode::Backspace,
            letter => KeyCode::Char(letter),
        };
        effects.extend(keys::action(Event::Key(code.into()), &app.overlay).and_then(|action| app.act(action)));
        world.answer(app);
    }
    effects
}

fn after(world: &World, keys: &str) -> App {
    let mut app = world.app();
    press(world, &mut app, keys);
    app
}

fn buffer(app: &App, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    views::draw(app, &mut buffer);
    buffer
}

/// The frame as a terminal without colour shows it.
fn frame(app: &App, width: u16, height: u16) -> String {
    let buffer = buffer(app, width, height);
    let line = |y| {
        let (mut text, mut x) = (String::new(), 0);
        while x < width {
            text += buffer[(x, y)].symbol();
            x += buffer[(x, y)].symbol().width().max(1) as u16;
        }
        text.trim_end().to_owned() + "\n"
    };
    (0..height).map(line).collect()
}
