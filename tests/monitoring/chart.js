// Checks that the chart wraps the plain files unchanged, in objects that the Prometheus Operator's CRDs accept.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { PodMonitor, PrometheusRule } from "@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1";
import { parseAllDocuments } from "yaml";

const CHART = "../../charts/tenure";
const RUNBOOK = "https://wiki.example/tenure?page=runbook";

/** @param {string} text */
const documents = (text) => parseAllDocuments(text).map((document) => document.toJS());
/** @param {string} name */
const file = (name) => readFileSync(`${CHART}/files/${name}`, "utf8");

/**
 * The objects that one template renders with these values.
 * @param {string} template
 * @param {object} monitoring
 */
function render(template, monitoring) {
  const flags = ["--namespace=ops", "--kube-version=1.34.0", "--values=-"];
  const input = JSON.stringify({ monitoring });
  return execFileSync("helm", ["template", "tenure", CHART, ...flags], { input, encoding: "utf8" })
    .split(/^---$/m)
    .filter((text) => text.includes(`templates/${template}.yaml`))
    .flatMap(documents);
}

assert.deepEqual(render("monitoring", {}), []);

const labels = { release: "42", "app.kubernetes.io/instance": "mine" };
const objects = render("monitoring", { podMonitors: true, rules: true, dashboard: true, labels, runbookUrl: RUNBOOK });
const [dashboard, operator, candidates, rule] = objects;
assert.deepEqual(
  objects.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`),
  [
    "ConfigMap ops/tenure-dashboard",
    "PodMonitor ops/tenure-operator",
    "PodMonitor ops/tenure-candidates",
    "PrometheusRule ops/tenure",
  ],
);

assert.deepEqual(dashboard.data, { "tenure.json": file("dashboard.json") });
assert.equal(dashboard.metadata.labels.grafana_dashboard, "1");
assert.deepEqual([rule.spec], documents(file("alerts.yaml").replaceAll("docs/runbook.md", RUNBOOK)));
assert.deepEqual(
  [operator.spec, candidates.spec],
  documents(file("podmonitors.yaml")).map(({ spec }) => spec),
);
for (const object of [new PodMonitor(operator), new PodMonitor(candidates), new PrometheusRule(rule)]) {
  object.validate();
  assert.deepEqual(object.metadata?.labels, { ...object.metadata?.labels, ...labels });
}
assert.throws(() => new PodMonitor({ ...operator, spec: { podMetricsEndpoints: [] } }).validate(), /selector/);

const pod = render("operator", {}).find(({ kind }) => kind === "Deployment").spec.template;
assert.deepEqual(pod.metadata.labels, { ...pod.metadata.labels, ...operator.spec.selector.matchLabels });
assert.ok(JSON.stringify(pod.spec.containers[0].ports).includes(`"${operator.spec.podMetricsEndpoints[0].port}"`));
