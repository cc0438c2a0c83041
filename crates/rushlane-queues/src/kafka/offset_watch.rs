//! Asks for a group's committed offsets from time to time. That shows two things which a poll does not: a broker
//! that has stopped answering, and a topic that has been deleted.
//!
//! A broker deletes a topic's offsets with the topic. If the topic is then created again, the client keeps its old
//! position, and would skip that many messages.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{CHECK_TIMEOUT, Callbacks};

const IDLE_INTERVAL: Duration = Duration::from_secs(1);
/// This is shorter than the time to delete a topic, create it and find its new leader.
const BUSY_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct OffsetWatch {
    /// The partitions to ask about, each with whether it has had a committed offset.
    partitions: HashMap<i32, bool>,
    answered_at: Option<Instant>,
}

impl OffsetWatch {
    pub fn add(&mut self, partition: i32) {
        self.partitions.entry(partition).or_default();
    }

    /// Whether an offset that was committed is gone. This blocks if it is time to ask.
    pub fn has_lost_an_offset(
        &mut self,
        consumer: &BaseConsumer<Callbacks>,
        topic: &str,
        is_busy: bool,
    ) -> KafkaResult<bool> {
        let interval = if is_busy { BUSY_INTERVAL } else { IDLE_INTERVAL };
        if self.partitions.is_empty() || self.answered_at.is_some_and(|at| at.elapsed() < interval)
        {
            return Ok(false);
        }
        let mut list = TopicPartitionList::new();
        self.partitions.keys().for_each(|&partition| _ = list.add_partition(topic, partition));
        let committed = consumer.committed_offsets(list, CHECK_TIMEOUT)?;
        self.answered_at = Some(Instant::now());
        let answers = committed.elements();
        Ok(answers.iter().filter(|it| it.error().is_ok()).any(|it| {
            let has_offset = matches!(it.offset(), Offset::Offset(_));
            self.partitions.insert(it.partition(), has_offset) == Some(true) && !has_offset
        }))
    }
}
