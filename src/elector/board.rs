//! Reads an election's notice board and leaves orders on it, on a majority of the nodes.

use super::{Client, Error, clock};
use crate::protocol::{Handover, Hold, Order, Orders, Pause};
use crate::store::board::{Board, Visit, WHOLE_HISTORY};
use crate::store::check_text;

#[doc(hidden)]
impl Client {
    /// The candidates, orders and history of an election.
    pub async fn inspect(&self, name: &str) -> Result<Board, Error> {
        check_text("name", name)?;
        Ok(self.inspect_all(&[name], WHOLE_HISTORY).await?.remove(0))
    }

    /// The boards of many elections, each with its latest `records` leaderships.
    pub async fn inspect_all(&self, names: &[impl AsRef<str>], records: usize) -> Result<Vec<Board>, Error> {
        let mut boards = vec![Board::default(); names.len()];
        for survey in
            self.ask_all(|session| async move { session.survey(session.keys(), names, records).await }).await?
        {
            boards.iter_mut().zip(survey.sheets).for_each(|(board, sheet)| board.merge(sheet.board));
        }
        boards.iter_mut().for_each(|board| board.history.truncate(records));
        Ok(boards)
    }

    /// Pauses an election, or lifts one hold on it. Returns the orders then in force.
    pub async fn hold(&self, name: &str, hold: Hold, paused: bool, by: &str) -> Result<Orders, Error> {
        let mut orders = self.inspect(name).await?.orders;
        let order = Some(following(&orders, by, Pause { paused }));
        match hold {
            Hold::Manual => orders.manual = order,
            // The operator repeats itself on every reconciliation.
            Hold::Resource if orders.hold(hold).is_some() == paused => return Ok(orders),
            Hold::Resource => orders.resource = order,
        }
        self.post(name, orders).await
    }

    /// Asks that a leadership end. Returns the orders then in force.
    pub async fn hand_over(&self, name: &str, handover: Handover, by: &str) -> Result<Orders, Error> {
        let mut orders = self.inspect(name).await?.orders;
        orders.handover = Some(following(&orders, by, handover));
        self.post(name, orders).await
    }

    async fn post(&self, name: &str, orders: Orders) -> Result<Orders, Error> {
        let visit = &Visit { name: name.into(), orders, ..Visit::default() };
        let mut orders = Orders::default();
        for briefing in self.ask_all(|session| async move { session.visit(visit).await }).await? {
            orders.merge(briefing.orders);
        }
        Ok(orders)
    }
}

fn following<T>(orders: &Orders, by: &str, what: T) -> Order<T> {
    Order { version: clock::wall().max(orders.version() + 1), by: by.to_owned(), what }
}
