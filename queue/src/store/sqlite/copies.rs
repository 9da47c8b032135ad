//! A call's arguments in a form that another thread can keep, for a shared commit.

use crate::QueueItem;
use crate::store::{Change, Condition, Target};

/// A larger put is not copied. It takes so long that it gains little from sharing a commit.
const MOST_BYTES: usize = 1 << 20;

pub(super) struct ItemCopies {
    /// The ids and the payloads, each end to end.
    ids: String,
    payloads: Vec<u8>,
    /// With the lengths of its id and its payload.
    items: Vec<(QueueItem<'static>, usize, usize)>,
}

impl ItemCopies {
    /// `None` for a put that is large, recurring, or part of an import.
    pub fn of(items: &[QueueItem]) -> Option<Self> {
        let id_bytes: usize = items.iter().map(|item| item.id.len()).sum();
        let payload_bytes: usize = items.iter().map(|item| item.payload.len()).sum();
        if id_bytes + payload_bytes > MOST_BYTES
            || items.iter().any(|it| it.history.is_some() || it.recurs.is_some())
        {
            return None;
        }
        let (mut ids, mut payloads) =
            (String::with_capacity(id_bytes), Vec::with_capacity(payload_bytes));
        let items = Vec::from_iter(items.iter().map(|item| {
            ids.push_str(item.id);
            payloads.extend_from_slice(item.payload);
            let empty = QueueItem {
                id: "",
                payload: b"",
                history: None,
                recurs: None,
                series: &[],
                ..*item
            };
            (empty, item.id.len(), item.payload.len())
        }));
        Some(Self { ids, payloads, items })
    }

    pub fn items(&self) -> Vec<QueueItem<'_>> {
        let (mut ids, mut payloads) = (&*self.ids, &*self.payloads);
        Vec::from_iter(self.items.iter().map(|&(mut item, id_length, payload_length)| {
            (item.id, ids) = ids.split_at(id_length);
            (item.payload, payloads) = payloads.split_at(payload_length);
            item
        }))
    }
}

pub(super) struct ChangeCopy {
    targets: Vec<(Vec<u8>, Condition)>,
    change: Change<'static>,
    error: String,
}

impl ChangeCopy {
    pub fn of(targets: &[Target], change: Change) -> Self {
        let targets = targets.iter().map(|it| (it.id.to_vec(), it.condition)).collect();
        Self { targets, change: with_error(change, ""), error: change.error().into() }
    }

    pub fn targets(&self) -> Vec<Target<'_>> {
        self.targets.iter().map(|(id, condition)| Target { id, condition: *condition }).collect()
    }

    pub fn change(&self) -> Change<'_> {
        with_error(self.change, &self.error)
    }
}

fn with_error<'a>(change: Change, error: &'a str) -> Change<'a> {
    match change {
        Change::Remove => Change::Remove,
        Change::Wait(when, _) => Change::Wait(when, error),
        Change::Lease(lease) => Change::Lease(lease),
        Change::Release => Change::Release,
        Change::Snooze(when) => Change::Snooze(when),
        Change::Bury(_) => Change::Bury(error),
        Change::SetAside(_) => Change::SetAside(error),
    }
}
