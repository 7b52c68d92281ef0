//! Jobs and CronJobs.

use super::*;

#[test]
fn the_runs_of_a_cronjob_take_turns_and_complete() {
    let ns = Namespace::new("cron");
    let template = json!({"spec": job(&ns, "report", &["--exit-after", "3000"])["spec"]});
    let spec = json!({"schedule": "@yearly", "suspend": true, "jobTemplate": template});
    ns.apply(json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"}, "spec": spec}));
    for run in ["first", "second"] {
        ns.kubectl(&["create", "job", run, "--from=cronjob/report"]).unwrap();
    }
    for run in ["first", "second"] {
        await_job(&ns, run, "Complete");
    }
    assert!(ns.pods("report").iter().all(|pod| pod["metadata"]["annotations"]["tenure.dev/election"] == "report"));
    assert_eq!(ns.record().stints().len(), 2);
    ns.record().assert_no_overlap();
}

#[test]
fn a_lost_lease_fails_a_jobs_pod_and_counts_toward_its_limit() {
    let ns = Namespace::new("job");
    ns.apply(job(&ns, "migrate", &[]));
    let pod = ns.record().worker().pod;
    let _cut = Partition::of(&ns.ip(&pod));
    let job = await_job(&ns, "migrate", "Failed");
    assert_eq!(condition(&job, "Failed")["reason"], "BackoffLimitExceeded");
    assert_eq!(ns.get("pods", &pod).unwrap()["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"], 76);
}

#[test]
fn a_job_whose_pod_is_deleted_while_it_waits_has_not_succeeded() {
    let ns = Namespace::new("waiting");
    ns.apply(deployment(&ns, "holder", 1, json!({})));
    ns.record().worker();
    let mut waiting = job(&ns, "waiting", &[]);
    annotate(&mut waiting, "tenure.dev/name", "holder");
    // The Job then goes by how the pod ends, not by its deletion.
    waiting["spec"]["podReplacementPolicy"] = json!("Failed");
    ns.apply(waiting);
    ns.delete("pods", name(&ns.ready("waiting", 1)[0]));
    await_job(&ns, "waiting", "Failed");
    assert_eq!(ns.record().stints().len(), 1);
}
