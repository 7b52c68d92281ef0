//! Asks Prometheus what Grafana would ask for the dashboard file, and names the series as its legends would.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::prometheus::{Prometheus, Series};
use crate::support::PATIENCE;

/// The value of each series of a panel, by its legend.
pub type Shown = BTreeMap<String, f64>;

pub struct Grafana<'a> {
    prometheus: &'a Prometheus,
    dashboard: Value,
    chosen: BTreeMap<&'static str, String>,
    unchecked: RefCell<BTreeSet<String>>,
}

impl<'a> Grafana<'a> {
    /// Opens the dashboard, with All chosen everywhere.
    pub fn open(prometheus: &'a Prometheus) -> Self {
        let dashboard: Value = serde_json::from_str(&crate::read("charts/tenure/files/dashboard.json")).unwrap();
        let titles = list(&dashboard["panels"]).map(|panel| text(&panel["title"]).to_owned()).collect();
        Self { prometheus, dashboard, chosen: BTreeMap::new(), unchecked: RefCell::new(titles) }
    }

    /// Chooses values of a variable. They are escaped as Grafana's Prometheus data source does for one with `multi`.
    pub fn choose(&mut self, variable: &'static str, values: &[&str]) {
        assert_eq!(self.variable(variable)["multi"], true, "only then does Grafana escape it");
        let escape = |letter: char| match letter {
            '\\' => r"\\\\".to_owned(),
            _ if "$^*{}[]'+?.()|".contains(letter) => format!(r"\\{letter}"),
            _ => letter.into(),
        };
        let values: Vec<String> = values.iter().map(|value| value.chars().map(escape).collect()).collect();
        self.chosen.insert(variable, format!("({})", values.join("|")));
    }

    /// What a variable's menu offers.
    pub fn menu(&self, variable: &str) -> Vec<String> {
        let query = self.interpolate(text(&self.variable(variable)["query"]));
        let arguments = query.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(')')).unwrap();
        let (selector, label) = arguments.rsplit_once(", ").unwrap();
        serde_json::from_value(self.prometheus.api(&format!("label/{label}/values"), &[("match[]", selector)])).unwrap()
    }

    /// Waits until a panel shows exactly these series and values.
    #[track_caller]
    pub fn shows(&self, title: &str, expected: &[(&str, f64)]) {
        let expected: Shown = expected.iter().map(|&(legend, value)| (legend.into(), value)).collect();
        self.shows_that(title, &expected, |shown| *shown == expected);
    }

    /// Waits until a panel shows exactly these series, with values above `low` and up to `high`.
    #[track_caller]
    pub fn shows_between(&self, title: &str, legends: &[&str], low: f64, high: f64) {
        let within = |shown: &Shown| shown.values().all(|&value| low < value && value <= high);
        self.shows_that(title, &(legends, low, high), |shown| shown.keys().eq(legends) && within(shown));
    }

    /// The values that each series of a panel has had, without repeats.
    pub fn course(&self, title: &str) -> BTreeMap<String, Vec<f64>> {
        let mut course = self.ask(title, Prometheus::range);
        course.values_mut().for_each(Vec::dedup);
        course
    }

    /// The panels that nothing has been expected of.
    pub fn unchecked(&self) -> Vec<String> {
        self.unchecked.borrow().iter().cloned().collect()
    }

    #[track_caller]
    fn shows_that(&self, title: &str, expected: &dyn Debug, is_right: impl Fn(&Shown) -> bool) {
        self.unchecked.borrow_mut().remove(title);
        let start = Instant::now();
        loop {
            let shown =
                self.ask(title, Prometheus::instant).into_iter().map(|(legend, now)| (legend, now[0])).collect();
            if is_right(&shown) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "{title} shows {shown:?}, not {expected:?}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn ask(&self, title: &str, query: fn(&Prometheus, &str) -> Vec<Series>) -> BTreeMap<String, Vec<f64>> {
        let panel = list(&self.dashboard["panels"]).find(|panel| panel["title"] == title).expect(title);
        let mut all = BTreeMap::new();
        for target in list(&panel["targets"]) {
            for Series { labels, values } in query(self.prometheus, &self.interpolate(text(&target["expr"]))) {
                let fill = |legend: String, (label, value): (&String, &String)| {
                    legend.replace(&format!("{{{{{label}}}}}"), value)
                };
                let legend = labels.iter().fold(text(&target["legendFormat"]).to_owned(), fill);
                assert!(all.insert(legend, values).is_none(), "{title} has two series with one legend");
            }
        }
        all
    }

    fn variable(&self, name: &str) -> &Value {
        list(&self.dashboard["templating"]["list"]).find(|variable| variable["name"] == name).expect(name)
    }

    fn interpolate(&self, query: &str) -> String {
        ["namespace", "election"].into_iter().fold(query.replace("$__rate_interval", "30s"), |query, name| {
            let all = text(&self.variable(name)["allValue"]);
            query.replace(&format!("${name}"), self.chosen.get(name).map_or(all, String::as_str))
        })
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
