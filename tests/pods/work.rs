//! The guarded application of the tests on pods. It needs only the standard library, and `setup.sh` builds it.
//!
//! It tells the address in `RECORDER` who it is, then the time every 5 ms, and answers any HTTP request with its name.
//!
//! - `--exit-after MS`, `--status N`: ends by itself
//! - `--listen-after MS`: starts slowly
//! - `--busy THREADS`: burns CPU

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, thread};

fn flag(name: &str) -> Option<u64> {
    env::args().skip_while(|arg| arg != name).nth(1).map(|value| value.parse().unwrap())
}

fn serve(name: &str) {
    thread::sleep(Duration::from_millis(flag("--listen-after").unwrap_or(0)));
    for mut stream in TcpListener::bind("0.0.0.0:8080").unwrap().incoming().flatten() {
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        let _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{name}");
    }
}

fn main() {
    let started = Instant::now();
    let name = env::var("HOSTNAME").unwrap();
    let mut recorder = TcpStream::connect(env::var("RECORDER").unwrap()).unwrap();
    recorder.set_nodelay(true).unwrap();
    let mut send = |line: String| recorder.write_all((line + "\n").as_bytes()).unwrap();
    send(format!("{name} {}", env::var("TENURE_TOKEN").unwrap_or_default()));
    send(UNIX_EPOCH.elapsed().unwrap().as_micros().to_string());

    thread::spawn(move || serve(&name));
    for _ in 0..flag("--busy").unwrap_or(0) {
        thread::spawn(|| loop {
            std::hint::spin_loop();
        });
    }
    let lifetime = flag("--exit-after").map_or(Duration::MAX, Duration::from_millis);
    while started.elapsed() < lifetime {
        thread::sleep(Duration::from_millis(5));
        send(UNIX_EPOCH.elapsed().unwrap().as_micros().to_string());
    }
    std::process::exit(flag("--status").unwrap_or(0) as i32);
}
