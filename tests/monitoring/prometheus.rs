//! A real Prometheus of a test's own.

use std::collections::BTreeMap;
use std::process::Command;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Process, http, replica};

/// One series of an answer.
pub struct Series {
    pub labels: BTreeMap<String, String>,
    pub values: Vec<f64>,
}

pub struct Prometheus {
    address: String,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// Scrapes each target, given as its `instance` and its address. The PodMonitors set that label to the pod's name.
    pub fn scraping(targets: &[(&str, &str)]) -> Self {
        let (address, folder) = (replica::free_address(), TempDir::new().unwrap());
        let targets = targets.iter().map(|(id, address)| json!({"targets": [address], "labels": {"instance": id}}));
        let job = json!({"job_name": "tenure", "scrape_interval": "500ms", "static_configs": Vec::from_iter(targets)});
        std::fs::write(folder.path().join("prometheus.yml"), json!({"scrape_configs": [job]}).to_string()).unwrap();
        let flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &address];
        let process = Process::spawn(Command::new("prometheus").args(flags).current_dir(&folder));
        process.await_log("ready to receive web requests");
        Self { address, _process: process, _folder: folder }
    }

    /// The `data` of an answer from the HTTP API.
    pub fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let pair = |(key, value): &(&str, &str)| format!("{key}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        let query = parameters.iter().map(pair).collect::<Vec<_>>().join("&");
        let (_, answer) = http::get(&self.address, &format!("/api/v1/{path}?{query}"));
        let mut body: Value = serde_json::from_str(&answer).expect(&answer);
        assert_eq!(body["status"], "success", "{parameters:?}: {body}");
        body["data"].take()
    }

    /// The series of `expr` now.
    pub fn instant(&self, expr: &str) -> Vec<Series> {
        series(&self.api("query", &[("query", expr)]))
    }

    /// The series of `expr` over the last two minutes.
    pub fn range(&self, expr: &str) -> Vec<Series> {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let (start, end) = ((now - 120.0).to_string(), now.to_string());
        series(&self.api("query_range", &[("query", expr), ("start", &start), ("end", &end), ("step", "0.1")]))
    }
}

fn series(data: &Value) -> Vec<Series> {
    let one = |result: &Value| {
        let points = result["values"].as_array().map_or(std::slice::from_ref(&result["value"]), Vec::as_slice);
        Series {
            labels: serde_json::from_value(result["metric"].clone()).unwrap(),
            values: points.iter().map(|point| point[1].as_str().unwrap().parse().unwrap()).collect(),
        }
    };
    data["result"].as_array().unwrap().iter().map(one).collect()
}
