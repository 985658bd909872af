//! The store under kills, damage, refused writes and company, and from one release to the next.

mod company;
mod damage;
mod format;
mod kills;
mod refused_writes;

#[test]
fn random_kills_lose_nothing() {
    let landed = kills::survive(30, 8);
    assert!(landed.len() > 2, "{landed:?}");
}
