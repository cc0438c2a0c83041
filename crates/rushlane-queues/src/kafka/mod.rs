//! Publishes to and consumes from Kafka, through librdkafka.

mod client;
mod member;
mod offset_watch;
mod producer;

pub use member::KafkaGroupMember;
pub use producer::KafkaProducer;
