//! Publishes to and consumes from Kafka, through librdkafka.

mod client;
mod member;
mod producer;

pub use member::KafkaGroupMember;
pub use producer::KafkaProducer;
