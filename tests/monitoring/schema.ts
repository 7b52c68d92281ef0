// Grafana's own types for a dashboard, narrowed to the kinds of panel that ours uses.

import type * as grafana from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as series from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

/** A type as JSON writes it: a string enum becomes its values. */
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

/** The package has no type for Prometheus's queries. */
interface Query extends grafana.DataQuery {
  expr: string;
  legendFormat: string;
  instant: boolean;
  range: boolean;
}

/** Grafana fills in the options that a panel leaves out. */
interface Panel<Type, Options, Custom> extends Omit<grafana.Panel, "type" | "options" | "fieldConfig" | "targets"> {
  type: Type;
  targets: Query[];
  options: Partial<Options>;
  fieldConfig: Omit<grafana.FieldConfigSource, "defaults"> & {
    defaults: Omit<grafana.FieldConfig, "custom"> & { custom?: Custom };
  };
}

type Panels =
  | Panel<"stat", stat.Options, never>
  | Panel<"state-timeline", timeline.Options, timeline.FieldConfig>
  | Panel<"timeseries", series.Options, series.FieldConfig>;

export type Dashboard = Json<Omit<grafana.Dashboard, "panels"> & { panels: Panels[] }>;
