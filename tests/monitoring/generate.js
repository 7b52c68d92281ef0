// Writes the dashboard as a TypeScript literal, since imported JSON is checked neither for unknown keys nor for enums.
// Copies with one mistake each follow it, and tsc fails unless it refuses them all.

import { readFileSync, writeFileSync } from "node:fs";

const file = new URL("../../charts/tenure/files/dashboard.json", import.meta.url);
const dashboard = JSON.stringify(JSON.parse(readFileSync(file, "utf8")));

const MISTAKES = [
  ['"schemaVersion":39', '"schemaVersion":"39"'],
  ['"graphTooltip":1', '"graphTooltip":7'],
  ['"includeAll"', '"includesAll"'],
  ['"type":"datasource"', '"type":"source"'],
  ['"type":"timeseries"', '"type":"time-series"'],
  ['"w":6,', ""],
  ['"expr"', '"expression"'],
  ['"mode":"absolute"', '"mode":"exact"'],
  ['"colorMode":"value"', '"colorMode":"text"'],
  ['"mergeValues"', '"merge"'],
  ['"stepAfter"', '"step"'],
];

const lines = [
  'import type { Dashboard } from "./schema";',
  `(${JSON.stringify(JSON.parse(dashboard), null, 2)}) satisfies Dashboard;`,
  ...MISTAKES.map(
    ([right, wrong]) =>
      `// @ts-expect-error ${right} as ${wrong}\n(${dashboard.replace(right, wrong)}) satisfies Dashboard;`,
  ),
];
writeFileSync(new URL("dashboard.generated.ts", import.meta.url), lines.join("\n"));
