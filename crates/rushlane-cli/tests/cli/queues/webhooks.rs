//! Relays to a webhook: signatures, retries, events that are set aside, and replays.

use std::time::Duration;

use rushlane_testkit::{Process, Receiver, Server, TestStore, eventually, on_both_stores};
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::SECRET;
use crate::support::*;

const NEXT_SECRET: &str = "whsec_dGhlIHNlY3JldCB0aGF0IHJlcGxhY2VzIGl0";

on_both_stores!(
    a_retry_is_the_same_signed_message,
    an_event_that_always_fails_is_set_aside_and_can_be_sent_again,
    serve_relays_the_chosen_events_and_replays_from_a_cursor,
    starting_now_skips_only_at_the_first_start,
);

/// Waits for `count` events, and returns the id in each one's data.
async fn wait_for_ids(receiver: &Receiver, count: usize) -> Vec<String> {
    let events =
        eventually("events", async || Some(receiver.accepted()).filter(|it| it.len() >= count));
    events.await.iter().map(|event| event["data"]["id"].as_str().unwrap().to_owned()).collect()
}

async fn a_retry_is_the_same_signed_message(store: TestStore) {
    let (server, receiver) = (serve(&store.location).await, Receiver::start().await);
    receiver.answer(|_, earlier| match earlier {
        0 => (500, &[]),
        1 => (429, &[("retry-after", "2")]),
        2 => (307, &[("location", "/elsewhere")]),
        _ => (200, &[]),
    });
    let flags = format!("--to {} --secret {SECRET},{NEXT_SECRET} --types claim.*", receiver.url);
    let relay = Process::spawn(&mut rushlane(&store.location, &format!("relay {flags}")));
    create_one_each(&server, 9).await;
    claim(&server, "order-1", "茅\"台").await.expect("201");
    assert_eq!(wait_for_ids(&receiver, 1).await, ["order-1"]);

    let attempts = receiver.deliveries();
    let mut event = server.get("/v1/sales/s/events").await.body["data"][2].take();
    (event["book"], event["timestamp"]) = ("sales/s".into(), event["at"].clone());
    assert_eq!((attempts.len(), &attempts[0].event), (4, &event));
    for attempt in &attempts {
        assert_eq!((&*attempt.path, &attempt.bytes), ("/hook", &attempts[0].bytes));
        assert_eq!(attempt.headers["webhook-id"], event["id"].as_str().unwrap());
        let verifies =
            |secret| Webhook::new(secret).unwrap().verify(&attempt.bytes, &attempt.headers).is_ok();
        assert_eq!([SECRET, NEXT_SECRET, "whsec_b3RoZXI="].map(verifies), [true, true, false]);
    }
    assert!(
        attempts[3].at - attempts[2].at >= Duration::from_millis(200),
        "the backoff did not grow"
    );
    assert!(attempts[2].at - attempts[1].at >= Duration::from_secs(2));
    assert!(!relay.output().contains(&SECRET[6..]));
}

async fn an_event_that_always_fails_is_set_aside_and_can_be_sent_again(store: TestStore) {
    let (server, mut receiver) = (serve(&store.location).await, Receiver::start().await);
    receiver.answer(|event, _| (if event["data"]["id"] == "bad" { 502 } else { 200 }, &[]));
    receiver.stop().await;
    create_one_each(&server, 9).await;
    for id in ["first", "bad", "last"] {
        claim(&server, id, id).await.expect("201");
    }
    let flags = format!("--to {} --secret {SECRET} --types claim.confirmed", receiver.url);
    let command = |more: &str| rushlane(&store.location, &format!("relay {flags} {more}"));
    let status = |code| {
        run(&mut rushlane(&store.location, "relay --status --json")).json(code)["relays"][0].take()
    };
    let relay = Process::spawn(&mut command("--set-aside-after 500ms"));

    // An outage that lasts longer than `--set-aside-after` sets nothing aside, and is logged once.
    eventually("a failure", async || relay.output().contains("cannot reach").then_some(())).await;
    tokio::time::sleep(Duration::from_millis(1_200)).await;
    let during = status(1);
    assert_eq!(
        (relay.output().matches("cannot reach").count(), &during["set_aside"]),
        (1, &json!([]))
    );
    assert!(
        during["books"][0]["seconds"].as_f64() > Some(1.0)
            && during["books"][0]["entries"].as_u64() >= Some(3),
        "{during}"
    );

    receiver.listen().await;
    assert_eq!(wait_for_ids(&receiver, 2).await, ["first", "last"]);
    let after = eventually("the position", async || {
        Some(status(1)).filter(|it| it["books"][0]["entries"] == 0)
    })
    .await;
    let [aside] = &after["set_aside"].as_array().unwrap()[..] else { panic!("{after}") };
    assert!(aside["cause"].as_str().unwrap().contains("502") && aside["type"] == "claim.confirmed");
    assert_eq!(run(&mut command("--resend --json")).json(1), json!({ "sent": 0, "failed": 1 }));
    receiver.answer(|_, _| (200, &[]));
    assert_eq!(run(&mut command("--resend --json")).json(0), json!({ "sent": 1, "failed": 0 }));
    assert_eq!(
        (&receiver.accepted()[2]["id"], &status(0)["set_aside"]),
        (&aside["id"], &json!([]))
    );
}

async fn serve_relays_the_chosen_events_and_replays_from_a_cursor(store: TestStore) {
    let (receiver, config) = (Receiver::start().await, tempfile::NamedTempFile::new().unwrap());
    let relay = format!(
        "[[relays]]\nname = 'orders'\nto = '{}'\nsecrets = ['{SECRET}']\nbooks = ['sales/s*']\ntypes = ['claim.confirmed']",
        receiver.url
    );
    let mut command =
        rushlane(&store.location, "serve --max-wait 15s --listen 127.0.0.1:0 --config");
    command.arg(config.path());
    std::fs::write(&config, relay.replace("confirmed", "confirmd")).unwrap();
    run(&mut command).could_not_run("\"claim.confirmd\" is not one of claim.held");
    std::fs::write(&config, relay).unwrap();
    run(rushlane(&store.location, "relay --start-now --config").arg(config.path()))
        .could_not_run("set them there");
    let server = Server::start(&mut command).await;
    server
        .put("/v1/sales/other", json!({ "items": [{ "sku": "x", "total": 1 }] }))
        .await
        .expect("201");
    server.put("/v1/sales/other/claims/no", basket("u", &[("x", 1)])).await.expect("201");
    create_one_each(&server, 9).await;
    claim_batch(&server, 1..4).await;
    assert_eq!(wait_for_ids(&receiver, 3).await, ["1", "2", "3"]);

    let replay = |cursor: &Value| {
        let arguments =
            format!("relay --name orders --replay-from {} sales/s", cursor.as_str().unwrap());
        run(&mut rushlane(&store.location, &arguments))
    };
    let (largest, signed) = (u64::MAX, i64::MAX);
    for cursor in ["1-0-ff".to_owned(), format!("{largest}-0-0"), format!("{signed}-{largest}-0")] {
        replay(&json!(cursor)).could_not_run("is no event of sales/s");
    }
    assert_eq!(replay(&receiver.accepted()[0]["id"]).code, 0);
    assert_eq!(wait_for_ids(&receiver, 5).await[3..], ["2", "3"]);

    // A clean stop saves the position, and `--replay-from now` skips the events since then.
    stop(server).await;
    let plain = serve(&store.location).await;
    claim(&plain, "skipped", "skipped").await.expect("201");
    plain.put("/v1/sales/second", json!({ "items": [] })).await.expect("201");
    let status = run(&mut rushlane(&store.location, "relay --status --json")).json(0);
    let lags = status["relays"][0]["books"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(lags.map(|it| json!([it["book"], it["entries"]]))),
        [json!(["sales/s", 1]), json!(["sales/second", 1])]
    );
    assert_eq!(replay(&json!("now")).code, 0);
    let _server = Server::start(&mut command).await;
    claim(&plain, "new", "new").await.expect("201");
    assert_eq!(wait_for_ids(&receiver, 6).await[5..], ["new"]);
}

async fn starting_now_skips_only_at_the_first_start(store: TestStore) {
    let (server, receiver) = (serve(&store.location).await, Receiver::start().await);
    let arguments = format!("relay --start-now --to {} --secret {SECRET}", receiver.url);
    create_one_each(&server, 9).await;
    for id in ["before", "while-down"] {
        claim(&server, id, id).await.expect("201");
        let mut relay = Process::spawn(&mut rushlane(&store.location, &arguments));
        eventually("the relay", async || {
            relay.output().contains("this copy delivers").then_some(())
        })
        .await;
        if id == "while-down" {
            assert_eq!(wait_for_ids(&receiver, 1).await, [id]);
        }
        relay.signal(rushlane_testkit::Signal::SIGTERM);
        assert!(relay.exit_status().await.success());
    }
}
