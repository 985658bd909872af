//! Where the node and container types of a situation and of a precedent stand in the taxonomies.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use crate::dashboard::theme::{ACCENT, ADVISED, FAINT, GOOD, STRONG};
use crate::dashboard::widgets::{Branch, panel, write_lines};
use crate::dashboard::words::safe;
use crate::situation::Situation;
use crate::taxonomy::{Place, Taxonomies};

/// A tree with two leaves at most: its root, four steps, and four more.
const TREE_HEIGHT: u16 = 9;

/// The steps from the root to a place, and who stands there.
type Path = (Vec<String>, Span<'static>);

pub fn draw(taxonomies: &Taxonomies, both: [&Situation; 2], area: Rect, buffer: &mut Buffer) {
    let inner = panel(buffer, area, "Places in the taxonomy", "");
    let layers = [
        ("node", paths(both.map(|situation| taxonomies.node(&situation.node)))),
        ("container", paths(both.map(|situation| taxonomies.container(&situation.container)))),
    ];
    if inner.height < TREE_HEIGHT {
        return write_lines(buffer, inner, layers.into_iter().flat_map(|(name, paths)| flat(name, paths)).collect());
    }
    for (half, (name, paths)) in inner.layout::<2>(&Layout::horizontal([Fill(1); 2])).into_iter().zip(layers) {
        write_lines(buffer, half, Branch(Span::styled(name, STRONG).into(), branches(&paths, 0)).lines());
    }
}

fn paths(places: [Option<Place>; 2]) -> Vec<Path> {
    let steps = |place: Place| place.path().iter().map(|step| safe(step)).collect();
    let [now, then] = places.map(|place| place.map_or(vec!["unknown".to_owned()], steps));
    if now == then {
        return vec![(now, Span::styled("both", GOOD.bold()))];
    }
    vec![(now, Span::styled("now ", ACCENT.bold())), (then, Span::styled("then", ADVISED.bold()))]
}

fn flat(name: &'static str, paths: Vec<Path>) -> Vec<Line<'static>> {
    let line = |((steps, who), name): (Path, &str)| {
        Line::from(vec![Span::styled(format!("{name:10}"), FAINT), who, " ".into(), steps.join("›").into()])
    };
    paths.into_iter().zip([name, ""]).map(line).collect()
}

/// The tree of `paths` below their first `depth` steps, which they share.
fn branches(paths: &[Path], depth: usize) -> Vec<Branch> {
    let branch = |alike: &[Path]| {
        let mut line = Line::from(alike[0].0.get(depth)?.clone());
        let ending = alike.iter().filter(|(steps, _)| steps.len() == depth + 1);
        line.extend(ending.flat_map(|(_, who)| [Span::styled(" ◂ ", who.style), who.clone()]));
        Some(Branch(line, branches(alike, depth + 1)))
    };
    paths.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)).filter_map(branch).collect()
}
