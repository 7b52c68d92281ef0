// What the console's server sends. src/admin/view.rs and src/console/live.rs explain each field.

interface Candidate {
  id: string;
  host: string;
  version: string;
  priority: number;
  leading: boolean;
}

interface Signed {
  by: string;
  at: string;
}

interface Election {
  namespace: string;
  name: string;
  kind: "election" | "lock";
  state: string;
  troubles: string[];
  leader: string | null;
  token: number | null;
  since: string | null;
  lease_ms: number | null;
  remaining_ms: number | null;
  paused: boolean;
  manual_pause: Signed | null;
  resource_pause: Signed | null;
  resumed: Signed | null;
  successor: string | null;
  candidates: Candidate[];
}

interface Leadership {
  token: number;
  id: string;
  start: string;
  end: string | null;
  reason: string | null;
  exit_status: number | null;
  by: string | null;
}

interface Dossier {
  history: Leadership[];
  may_steer: boolean;
}

interface NodeHealth {
  address: string;
  up: boolean;
  problem: string | null;
  quarantine_ms: number;
}

interface Frame {
  now: string;
  viewer: string;
  problem: string | null;
  nodes: NodeHealth[];
  changed: Record<string, Election>;
  remaining_ms: Record<string, number | null>;
  removed: string[];
}

type Action = { verb: "transfer"; to: string } | { verb: "step-down" | "pause" | "resume" };
