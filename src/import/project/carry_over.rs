//! Giving projects the wings that format 1 named after their folders. It is done once for each user.
//!
//! Every step can be repeated, so a run that is cut off is finished by the next.

use std::cmp::Reverse;
use std::collections::HashMap;

use annals_schemas::{Noted, name};

use super::marks;
use super::notes::{self, Notes};
use super::place::{Kind, Place};
use super::refile::{Filed, Lot, was_inferred};
use super::ties::{Ties, marks_of};
use crate::error::Result;

pub(super) fn carry_over(ties: Ties) -> Result<()> {
    let Ties { target, user } = ties;
    if Notes::of(target, user)?.get(&marks::carried_over())?.is_some() {
        return Ok(());
    }
    if !target.log.is_empty()? {
        let filed = Filed::find(target, user, None, was_inferred)?;
        let places = by_claim(&filed.lots);
        for &place in &places {
            if !stays_with_namesake(ties, place, &filed.lots)? {
                ties.settle(place, None)?;
            }
        }
        let wings = places.into_iter().map(|place| Ok((place, ties.known(place)?.map(|tie| tie.wing))));
        let wings: HashMap<_, _> = wings.collect::<Result<_>>()?;
        let wing_of = |lot: &Lot| wings[&lot.place].clone().unwrap_or_else(|| lot.wing.clone());
        filed.move_to(target, user, &Vec::from_iter(filed.lots.iter().map(wing_of)), true)?;
    }
    loop {
        let basis = Notes::of(target, user)?.close()?;
        if notes::write(target, user, basis, vec![marks::carried_over()], Noted::CarriedOver)? {
            return Ok(());
        }
    }
}

/// The places in the order in which they choose their wings: whichever has most under its own name keeps that name.
fn by_claim(lots: &[Lot]) -> Vec<&Place> {
    let mut claims = HashMap::new();
    for (order, lot) in lots.iter().enumerate() {
        claims.entry(&lot.place).or_insert((0, order)).0 += if is_under_own_name(lot) { lot.seqs.len() } else { 0 };
    }
    let mut places = Vec::from_iter(claims);
    places.sort_by_key(|&(place, (claim, order))| (is_unknown(place), Reverse(claim), order));
    places.into_iter().map(|(place, _)| place).collect()
}

/// Leaves a folder that is gone in the wing that it shares with a namesake, since it may be that one's former place.
/// It cannot be, if it was still in use when a repository that is here had begun.
fn stays_with_namesake(ties: Ties, place: &Place, lots: &[Lot]) -> Result<bool> {
    if !is_unknown(place) || ties.known(place)?.is_some() {
        return Ok(false);
    }
    let own = || lots.iter().filter(|lot| lot.place == *place);
    let Some(Lot { wing, .. }) = own().find(|lot| is_under_own_name(lot)) else { return Ok(false) };
    let last = own().filter_map(|lot| Some(*lot.span.as_ref()?.end())).max();
    let mut others = lots.iter().filter(|lot| lot.place.kind == Kind::Repository && name::same(&lot.wing, wing));
    let was_beside = others.any(|lot| lot.span.as_ref().is_some_and(|span| Some(*span.start()) < last));
    Ok(!was_beside && ties.join(&marks_of(place), wing)?)
}

fn is_unknown(place: &Place) -> bool {
    place.kind == Kind::Gone && place.remote.is_none()
}

fn is_under_own_name(lot: &Lot) -> bool {
    lot.place.name().is_some_and(|own| name::same(&own, &lot.wing))
}
