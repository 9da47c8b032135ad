//! `DelayQueue::check` on a real Redis, since Python cannot call it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use timewheel_queue::{DelayQueue, MINUTE, QueueItem, QueueOptions};

const ZERO: Duration = Duration::ZERO;

struct Server(Child, TempDir);

impl Server {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .args(["--port", "0", "--save", "", "--unixsocket", "socket"])
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn();
        let mut server = Self(process.expect("needs redis-server"), folder);
        let mut log = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().to_lowercase().contains("ready to accept")));
        server
    }

    fn address(&self) -> String {
        format!("unix://{}/socket", self.1.path().display())
    }

    /// More messages than one step checks.
    fn filled_queue(&self) -> DelayQueue {
        let options = QueueOptions::new().relaxed_sync();
        let queue = DelayQueue::with_options(self.address(), options).unwrap();
        let ids = Vec::from_iter((0..1200).map(|number| number.to_string()));
        queue
            .put_many(&Vec::from_iter(ids.iter().map(|id| QueueItem::new(id, b"x", ZERO))))
            .unwrap();
        queue
    }

    fn run(&self, command: &str, part: &str, arguments: &[&str]) {
        let mut link = redis::Client::open(self.address()).unwrap().get_connection().unwrap();
        let key = format!("tw:{{default:0/1}}:{part}");
        redis::cmd(command).arg(key).arg(arguments).exec(&mut link).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn each_fault_is_found() {
    let server = Server::start();
    let queue = server.filled_queue();
    queue.claim(1, 0, MINUTE).unwrap();
    server.run("RENAME", "claimed", &["tw:{default:0/1}:dead"]);
    server.run("HDEL", "records", &["1"]);
    server.run("HDEL", "payloads", &["2"]);
    let faults = [
        r#""0" is claimed, but is missing from that set"#,
        r#""0" is in the dead set, but its record has another state or number"#,
        r#""1" has a payload, but no record"#,
        r#""1" is in the unclaimed set, but has no record"#,
        r#""2" has a record, but no payload"#,
    ];
    assert_eq!(queue.check().unwrap(), faults);

    server.run("DEL", "unclaimed", &[]);
    assert_eq!(queue.check().unwrap()[100..], ["there are more faults than these 100"]);
}

#[test]
fn a_busy_queue_raises_no_false_alarm() {
    let (server, is_done) = (Server::start(), AtomicBool::new(false));
    let queue = server.filled_queue();
    let checks = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                let [acked, buried] = &queue.claim(2, 0, MINUTE).unwrap()[..] else { panic!() };
                assert!(queue.ack(acked).unwrap() && queue.dead_letter(buried).unwrap());
                queue.put(&acked.id, b"", ZERO).unwrap();
                queue.requeue(&buried.id, ZERO).unwrap();
            }
        });
        let checks = Vec::from_iter((0..5).map(|_| queue.check()));
        is_done.store(true, Ordering::Relaxed);
        checks
    });
    assert_eq!(checks, vec![Ok(Vec::new()); 5]);
}
